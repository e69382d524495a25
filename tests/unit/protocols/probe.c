#include "protocols/probe.h"

#define ZLIB_CONST
#include <stdio.h>
#include <zlib.h>

#include "events.h"
#include "support.h"

static void on_request(const struct http_request *request, void *context)
{
    struct probe *probe = context;
    snprintf(probe->target, sizeof(probe->target), "%s", request->proxy_for ?: "-");
    buffer_format(&probe->requests, "[%s %s %s%s%s%s]", request->method, request->path,
                  request->proxy_for ?: "-", request->has_key ? " key" : "",
                  request->signed_by ? " by " : "", request->signed_by ?: "");
}

static void note_sighting(struct probe *probe, const struct http_part *part, size_t start)
{
    _cleanup_free_ char *field =
        part->place == PLACE_BODY
            ? http_field_at(part->data, part->len, start, start + strlen(VALUE))
            : NULL;
    _cleanup_free_ char *sighting = xformat("%s:%s:%s", place_name(part->place),
                                            part->name ?: field ?: "", part->wrapping ?: "");
    strings_add_once(&probe->sightings, sighting);
    strings_add_once(&probe->targets, probe->target);
}

static void on_part(const struct http_part *part, void *context)
{
    struct probe *probe = context;
    size_t from = part->context - MIN(part->context, strlen(VALUE) - 1);
    const char *found = memmem(part->data + from, part->len - from, VALUE, strlen(VALUE));
    if (found)
        note_sighting(probe, part, found - part->data);
    probe->searched += part->len;
}

static void on_blob(_unused_ const struct blob *blob, _unused_ enum place place, void *context)
{
    struct probe *probe = context;
    probe->blobs++;
}

static void on_unread(const char *cause, void *context)
{
    struct probe *probe = context;
    strings_add_once(&probe->unread, cause);
}

static struct http_handler handler_of(struct probe *probe)
{
    if (!probe->stream)
        probe->stream = http_stream_new();
    return (struct http_handler){.request = on_request,
                                 .part = on_part,
                                 .blob = on_blob,
                                 .unread = on_unread,
                                 .budget = &probe->budget,
                                 .rules = builtin_rules(),
                                 .context = probe,
                                 .may_be_container_engine = probe->to_container_engine};
}

void probe_free(struct probe *probe)
{
    http_stream_free(&probe->stream);
    buffer_free(&probe->sent);
    buffer_free(&probe->requests);
    strings_free(&probe->sightings);
    strings_free(&probe->targets);
    strings_free(&probe->unread);
}

/* The copy has no byte to spare, so that the sanitizers see any read past it. */
static void feed_next(struct probe *probe, size_t len)
{
    if (!len)
        return;
    struct http_handler handler = handler_of(probe);
    _cleanup_free_ char *copy = memcpy(xalloc(len), probe->sent.data + probe->fed, len);
    struct http_input input = {
        .data = copy, .len = len, .offset = probe->fed, .frame_at = NO_FRAME};
    http_stream_feed(probe->stream, &input, &handler);
    probe->fed += len;
}

void probe_feed(struct probe *probe)
{
    feed_next(probe, probe->sent.len - probe->fed);
}

void probe_feed_pieces(struct probe *probe, uint64_t seed, size_t most)
{
    struct rng rng = {seed};
    while (probe->fed < probe->sent.len) {
        size_t len = 1 + rng_below(&rng, most);
        feed_next(probe, MIN(len, probe->sent.len - probe->fed));
    }
}

void probe_send(struct probe *probe, const char *text)
{
    buffer_add_text(&probe->sent, text);
    probe_feed(probe);
}

void probe_lose_last(struct probe *probe, size_t len)
{
    feed_next(probe, probe->sent.len - probe->fed - len);
    probe->fed += len;
}

void probe_flush(struct probe *probe)
{
    struct http_handler handler = handler_of(probe);
    http_stream_flush(probe->stream, &handler);
}

void probe_end(struct probe *probe)
{
    struct http_handler handler = handler_of(probe);
    http_stream_end(probe->stream, &handler);
}

void expect_sighting(const struct probe *probe, const char *wanted)
{
    if (!strings_contain(&probe->sightings, wanted))
        fail_msg("no %s among %zu sightings such as %s, after %s", wanted, probe->sightings.count,
                 probe->sightings.count ? probe->sightings.items[0] : "-",
                 buffer_text(&probe->requests));
}

static void add_deflated(struct buffer *out, const char *text, int window_bits, int flush)
{
    uint8_t packed[4096];
    z_stream stream = {.next_in = (const uint8_t *)text,
                       .avail_in = strlen(text),
                       .next_out = packed,
                       .avail_out = sizeof(packed)};
    assert_int_equal(deflateInit2(&stream, 9, Z_DEFLATED, window_bits, 8, Z_FIXED), Z_OK);
    assert_int_equal(deflate(&stream, flush), flush == Z_FINISH ? Z_STREAM_END : Z_OK);
    buffer_add(out, packed, stream.total_out);
    deflateEnd(&stream);
}

void add_gzip(struct buffer *out, const char *text)
{
    add_deflated(out, text, MAX_WBITS + 16, Z_FINISH);
}

void add_raw_deflate(struct buffer *out, const char *text)
{
    add_deflated(out, text, -MAX_WBITS, Z_SYNC_FLUSH);
}

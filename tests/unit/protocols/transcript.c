#include "protocols/transcript.h"

#include <ctype.h>

#include "events.h"
#include "support.h"

static void on_request(const struct http_request *request, void *context)
{
    struct transcript *transcript = context;
    buffer_format(&transcript->text, "[%s %s %s %s]", request->method, request->path,
                  request->host ?: "-", request->proxy_for ?: "-");
}

/* Such as the length of an HTTP/2 frame's padding, or its priority. */
static bool is_only_small_numbers(const struct http_part *part)
{
    size_t at = part->context;
    while (at < part->len && (uint8_t)part->data[at] <= 16 && !isspace(part->data[at]))
        at++;
    return part->place == PLACE_RAW && at == part->len;
}

static void on_part(const struct http_part *part, void *context)
{
    struct transcript *transcript = context;
    if (is_only_small_numbers(part))
        return;
    if (!part->context || part->place != transcript->place)
        buffer_format(&transcript->text, "<%s%s%s>", place_name(part->place), part->name ? ":" : "",
                      part->name ?: "");
    buffer_add(&transcript->text, part->data + part->context, part->len - part->context);
    transcript->place = part->place;
}

static void ignore_blob(_unused_ const struct blob *blob, _unused_ enum place place,
                        _unused_ void *context)
{
}

static void on_unread(_unused_ const char *cause, void *context)
{
    ((struct transcript *)context)->has_unread = true;
}

static struct http_handler handler_of(struct transcript *transcript)
{
    return (struct http_handler){.request = on_request,
                                 .part = on_part,
                                 .blob = ignore_blob,
                                 .unread = on_unread,
                                 .budget = &transcript->budget,
                                 .rules = builtin_rules(),
                                 .context = transcript};
}

void transcript_free(struct transcript *transcript)
{
    http_stream_free(&transcript->stream);
    buffer_free(&transcript->text);
    buffer_free(&transcript->sent);
}

void transcript_feed(struct transcript *transcript, size_t start, size_t end, uint32_t frame_at)
{
    if (!transcript->stream)
        transcript->stream = http_stream_new();
    size_t context = MIN(start, EVENT_CONTEXT_MAX), len = context + end - start;
    _cleanup_free_ char *data = xmemdup(transcript->sent.data + start - context, len);
    struct http_handler handler = handler_of(transcript);
    http_stream_feed(transcript->stream, &(struct http_input){data, len, context, start, frame_at},
                     &handler);
}

void transcript_send(struct transcript *transcript, const char *text)
{
    size_t start = transcript->sent.len;
    buffer_add_text(&transcript->sent, text);
    transcript_feed(transcript, start, transcript->sent.len, NO_FRAME);
}

void transcript_feed_pieces(struct transcript *transcript, uint64_t seed)
{
    struct rng rng = {seed};
    for (size_t start = 0, end; start < transcript->sent.len; start = end) {
        end = start + 1 + rng_below(&rng, seed);
        end = MIN(end, transcript->sent.len);
        transcript_feed(transcript, start, end, NO_FRAME);
    }
}

void transcript_flush(struct transcript *transcript)
{
    struct http_handler handler = handler_of(transcript);
    http_stream_flush(transcript->stream, &handler);
}

void expect_in(const struct transcript *transcript, const char *wanted)
{
    if (!strstr(buffer_text(&transcript->text), wanted))
        fail_msg("no %s in %s", wanted, buffer_text(&transcript->text));
}

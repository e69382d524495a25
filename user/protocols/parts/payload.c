#include "protocols/parts/payload.h"

/* Room for a piece of a value in its longest encoding, or for a token and its field's name. */
#define CONTEXT 256
/* A body as short as a login's is all context, so that a long value keeps its field's name. */
#define SHORT_BODY 4096
/* Smaller pieces are gathered, since each part costs a search of its context. */
#define LARGE_PIECE 4096
#define GATHERED_MAX 16384

static void decode(struct stream_payload *payload, struct slice bytes, struct part_sink *sink)
{
    if (payload->search_only)
        return;
    if (payload->damaged) {
        sink_unread(sink, "bytes_lost");
        return;
    }
    if (!payload->decoding)
        payload->decoding =
            decoding_new(&payload->codings, payload->is_form, sink->handler->budget);
    decoding_feed(payload->decoding, bytes, &(struct content_sink){sink, payload->label});
}

static void emit(struct stream_payload *payload, struct slice bytes, size_t context,
                 struct part_sink *sink)
{
    sink_emit(sink, payload->label, bytes, context);
    slice_take(&bytes, context);
    payload->total += bytes.len;
    decode(payload, bytes, sink);
}

static void shorten_context(struct stream_payload *payload)
{
    buffer_drop_front(&payload->run, payload->run.len - MIN(payload->run.len, CONTEXT));
    payload->context = payload->run.len;
}

static void deliver(struct stream_payload *payload, struct part_sink *sink)
{
    struct buffer *run = &payload->run;
    if (run->len == payload->context)
        return;
    emit(payload, slice_of_buffer(run), payload->context, sink);
    payload->context = run->len;
    if (payload->label.place != PLACE_BODY || payload->total > SHORT_BODY)
        shorten_context(payload);
}

static void set_context(struct stream_payload *payload, struct slice context)
{
    struct buffer kept = {0};
    if (context.len)
        buffer_add(&kept, context.data, context.len);
    buffer_free(&payload->run);
    payload->run = kept;
    payload->context = kept.len;
}

/* Only the start of a large piece is copied, to join it to what came before. */
static void add_large(struct stream_payload *payload, struct slice bytes, struct part_sink *sink)
{
    size_t joined = payload->run.len ? CONTEXT : 0;
    if (joined) {
        buffer_add(&payload->run, bytes.data, joined);
        deliver(payload, sink);
    }
    emit(payload, bytes, joined, sink);
    set_context(payload, slice_tail(bytes, CONTEXT));
}

static void activate(struct stream_payload *payload, struct part_sink *sink)
{
    payload->is_fed = true;
    if (payload->is_active)
        return;
    payload->is_active = true;
    payload->next_active = sink->active;
    sink->active = payload;
}

static void deactivate(struct stream_payload *payload, struct part_sink *sink)
{
    if (!payload->is_active)
        return;
    struct stream_payload **link = &sink->active;
    while (*link != payload)
        link = &(*link)->next_active;
    *link = payload->next_active;
    payload->is_active = false;
}

void payload_add(struct stream_payload *payload, struct slice bytes, struct part_sink *sink)
{
    struct slice before = sink->after_gap;
    if (!bytes.len)
        return;
    activate(payload, sink);
    if (!payload->run.len && before.len && before.data + before.len == bytes.data)
        set_context(payload, before);

    if (bytes.len >= LARGE_PIECE) {
        add_large(payload, bytes, sink);
        return;
    }
    buffer_add(&payload->run, bytes.data, bytes.len);
    if (payload->run.len >= GATHERED_MAX)
        deliver(payload, sink);
}

void payload_add_implied(struct stream_payload *payload, struct slice bytes, struct part_sink *sink)
{
    activate(payload, sink);
    deliver(payload, sink);
    shorten_context(payload);
    decode(payload, bytes, sink);
}

void payload_end_message(struct stream_payload *payload, struct part_sink *sink)
{
    deliver(payload, sink);
    shorten_context(payload);
    if (payload->decoding)
        decoding_end(payload->decoding, &(struct content_sink){sink, payload->label});
    decoding_free(&payload->decoding);
    payload->damaged = false;
}

void payload_end(struct stream_payload *payload, struct part_sink *sink)
{
    payload_end_message(payload, sink);
    deactivate(payload, sink);
    payload_free(payload);
    payload->context = payload->total = 0;
}

void payload_skip(struct stream_payload *payload, struct part_sink *sink)
{
    payload_end(payload, sink);
    payload->damaged = payload->codings.count;
}

void payload_free(struct stream_payload *payload)
{
    decoding_free(&payload->decoding);
    buffer_free(&payload->run);
}

static void pause_payload(struct stream_payload *payload, struct part_sink *sink)
{
    deliver(payload, sink);
    if (payload->decoding)
        decoding_pause(payload->decoding, &(struct content_sink){sink, payload->label});
    /* The connection may now stay idle for long, so the buffer shrinks to its contents. */
    if (payload->run.capacity > 2 * payload->run.len + CONTEXT)
        set_context(payload, slice_of_buffer(&payload->run));
    payload->is_fed = false;
}

void payloads_pause(struct part_sink *sink)
{
    while (sink->active) {
        struct stream_payload *payload = sink->active;
        if (payload->is_fed)
            pause_payload(payload, sink);
        deactivate(payload, sink);
    }
}

void request_announce(const struct http_request *request, struct part_sink *sink)
{
    payloads_pause(sink); /* what was gathered belongs to earlier requests */
    sink->handler->request(request, sink->handler->context);
}

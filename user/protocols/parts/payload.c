#include "protocols/parts/payload.h"

/* Room for a piece of a value in its longest encoding, or for a token and its field's name. */
#define CONTEXT 256
/* A body as short as a login's is all context, so that a long value keeps its field's name. */
#define SHORT_BODY 4096
/* Smaller pieces are gathered, since each part costs a search of its context. */
#define LARGE_PIECE 4096
#define GATHERED_MAX 16384

static void decode(struct payload *payload, struct slice bytes, struct parts *parts)
{
    if (payload->search_only)
        return;
    if (payload->damaged) {
        parts_unread(parts, "bytes_lost");
        return;
    }
    if (!payload->decoding)
        payload->decoding =
            decoding_new(&payload->codings, payload->is_form, parts->handler->budget);
    decoding_feed(payload->decoding, bytes, &(struct findings){parts, payload->label});
}

static void hand_over(struct payload *payload, struct slice bytes, size_t context,
                      struct parts *parts)
{
    parts_emit(parts, payload->label, bytes, context);
    slice_take(&bytes, context);
    payload->total += bytes.len;
    decode(payload, bytes, parts);
}

static void shorten_context(struct payload *payload)
{
    buffer_drop_front(&payload->run, payload->run.len - MIN(payload->run.len, CONTEXT));
    payload->context = payload->run.len;
}

static void deliver(struct payload *payload, struct parts *parts)
{
    struct buffer *run = &payload->run;
    if (run->len == payload->context)
        return;
    hand_over(payload, slice_of_buffer(run), payload->context, parts);
    payload->context = run->len;
    if (payload->label.place != PLACE_BODY || payload->total > SHORT_BODY)
        shorten_context(payload);
}

static void set_context(struct payload *payload, struct slice context)
{
    struct buffer kept = {0};
    if (context.len)
        buffer_add(&kept, context.data, context.len);
    buffer_free(&payload->run);
    payload->run = kept;
    payload->context = kept.len;
}

/* Only the start of a large piece is copied, to join it to what came before. */
static void add_large(struct payload *payload, struct slice bytes, struct parts *parts)
{
    size_t joined = payload->run.len ? CONTEXT : 0;
    if (joined) {
        buffer_add(&payload->run, bytes.data, joined);
        deliver(payload, parts);
    }
    hand_over(payload, bytes, joined, parts);
    set_context(payload, slice_tail(bytes, CONTEXT));
}

static void activate(struct payload *payload, struct parts *parts)
{
    payload->is_fed = true;
    if (payload->is_active)
        return;
    payload->is_active = true;
    payload->next_active = parts->active;
    parts->active = payload;
}

static void deactivate(struct payload *payload, struct parts *parts)
{
    if (!payload->is_active)
        return;
    struct payload **link = &parts->active;
    while (*link != payload)
        link = &(*link)->next_active;
    *link = payload->next_active;
    payload->is_active = false;
}

void payload_add(struct payload *payload, struct slice bytes, struct parts *parts)
{
    struct slice before = parts->after_gap;
    if (!bytes.len)
        return;
    activate(payload, parts);
    if (!payload->run.len && before.len && before.data + before.len == bytes.data)
        set_context(payload, before);

    if (bytes.len >= LARGE_PIECE) {
        add_large(payload, bytes, parts);
        return;
    }
    buffer_add(&payload->run, bytes.data, bytes.len);
    if (payload->run.len >= GATHERED_MAX)
        deliver(payload, parts);
}

void payload_imply(struct payload *payload, struct slice bytes, struct parts *parts)
{
    activate(payload, parts);
    deliver(payload, parts);
    shorten_context(payload);
    decode(payload, bytes, parts);
}

void payload_end_message(struct payload *payload, struct parts *parts)
{
    deliver(payload, parts);
    shorten_context(payload);
    if (payload->decoding)
        decoding_end(payload->decoding, &(struct findings){parts, payload->label});
    decoding_free(&payload->decoding);
    payload->damaged = false;
}

void payload_end(struct payload *payload, struct parts *parts)
{
    payload_end_message(payload, parts);
    deactivate(payload, parts);
    payload_free(payload);
    payload->context = payload->total = 0;
}

void payload_skip(struct payload *payload, struct parts *parts)
{
    payload_end(payload, parts);
    payload->damaged = payload->codings.count;
}

void payload_free(struct payload *payload)
{
    decoding_free(&payload->decoding);
    buffer_free(&payload->run);
}

static void pause_payload(struct payload *payload, struct parts *parts)
{
    deliver(payload, parts);
    if (payload->decoding)
        decoding_pause(payload->decoding, &(struct findings){parts, payload->label});
    /* The connection may now stay idle for long, so the buffer shrinks to its contents. */
    if (payload->run.capacity > 2 * payload->run.len + CONTEXT)
        set_context(payload, slice_of_buffer(&payload->run));
    payload->is_fed = false;
}

void payloads_pause(struct parts *parts)
{
    while (parts->active) {
        struct payload *payload = parts->active;
        if (payload->is_fed)
            pause_payload(payload, parts);
        deactivate(payload, parts);
    }
}

void request_announce(const struct http_request *request, struct parts *parts)
{
    payloads_pause(parts); /* what was gathered belongs to earlier requests */
    parts->handler->request(request, parts->handler->context);
}

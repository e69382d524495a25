#include "protocols/http/uploads.h"

/* Servers commonly allow 100 or 128 streams at once. */
#define UPLOADS_MAX 128

static struct upload *find(const struct uploads *uploads, uint32_t stream)
{
    for (size_t i = uploads->count; i--;) {
        if (uploads->items[i].stream == stream)
            return &uploads->items[i];
    }
    return NULL;
}

static void end_websocket(struct upload *upload, struct part_sink *sink)
{
    if (upload->websocket)
        websocket_end(upload->websocket, sink);
    websocket_free(&upload->websocket);
}

void uploads_close(struct uploads *uploads, uint32_t stream, struct part_sink *sink)
{
    struct upload *upload = find(uploads, stream);
    if (!upload)
        return;
    end_websocket(upload, sink);
    body_end(&upload->body, sink);
    array_remove(uploads, upload - uploads->items);
    if (!uploads->count)
        array_free(uploads);
}

/*
 * The server's resets are not seen, so a stream may never seem to end. When the list is full, the
 * least recently used stream is closed. Later data on it is reported as "unknown_stream".
 */
void uploads_open(struct uploads *uploads, uint32_t stream, const struct http_head *head,
                  struct part_sink *sink)
{
    uploads_close(uploads, stream, sink);
    if (uploads->count == UPLOADS_MAX)
        uploads_close(uploads, uploads->items[0].stream, sink);
    *array_push(uploads) = (struct upload){stream, body_new(head), websocket_new(head)};
}

static struct upload *use(struct uploads *uploads, uint32_t stream, struct part_sink *sink)
{
    struct upload *found = find(uploads, stream);
    if (found) {
        struct upload upload = *found;
        array_remove(uploads, found - uploads->items);
        *array_push(uploads) = upload;
    } else {
        sink_unread(sink, "unknown_stream");
        uploads_open(uploads, stream, &(struct http_head){0}, sink);
    }
    return &uploads->items[uploads->count - 1];
}

void uploads_feed(struct uploads *uploads, uint32_t stream, struct slice bytes,
                  struct part_sink *sink)
{
    struct upload *upload = use(uploads, stream, sink);
    if (upload->websocket && !websocket_feed(upload->websocket, &bytes, sink)) {
        if (websocket_is_open(upload->websocket))
            sink_unread(sink, "bad_framing");
        body_feed(upload->body, websocket_held(upload->websocket), sink);
        end_websocket(upload, sink);
    }
    body_feed(upload->body, bytes, sink);
}

static void skip(struct upload *upload, uint64_t len, struct part_sink *sink)
{
    if (upload->websocket)
        websocket_skip(upload->websocket, len, sink);
    else
        body_skip(upload->body, len, sink);
}

void uploads_skip(struct uploads *uploads, uint32_t stream, uint64_t len, struct part_sink *sink)
{
    struct upload *upload = find(uploads, stream);
    if (upload)
        skip(upload, len, sink);
}

void uploads_skip_all(struct uploads *uploads, struct part_sink *sink)
{
    array_each(upload, uploads)
        skip(upload, LENGTH_UNKNOWN, sink);
}

void uploads_close_all(struct uploads *uploads, struct part_sink *sink)
{
    while (uploads->count)
        uploads_close(uploads, uploads->items[0].stream, sink);
}

void uploads_free(struct uploads *uploads)
{
    array_each(upload, uploads) {
        body_free(&upload->body);
        websocket_free(&upload->websocket);
    }
    array_free(uploads);
}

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

static void end_websocket(struct upload *upload, struct parts *parts)
{
    if (upload->websocket)
        websocket_end(upload->websocket, parts);
    websocket_free(&upload->websocket);
}

void uploads_close(struct uploads *uploads, uint32_t stream, struct parts *parts)
{
    struct upload *upload = find(uploads, stream);
    if (!upload)
        return;
    end_websocket(upload, parts);
    body_end(&upload->body, parts);
    array_remove(uploads, upload - uploads->items);
    if (!uploads->count)
        array_free(uploads);
}

/* A stream that the server reset is never seen to end, so the oldest makes room without a word. */
void uploads_open(struct uploads *uploads, uint32_t stream, const struct head *head,
                  struct parts *parts)
{
    uploads_close(uploads, stream, parts);
    if (uploads->count == UPLOADS_MAX)
        uploads_close(uploads, uploads->items[0].stream, parts);
    *array_push(uploads) = (struct upload){stream, body_new(head), websocket_new(head)};
}

static struct upload *use(struct uploads *uploads, uint32_t stream, struct parts *parts)
{
    struct upload *found = find(uploads, stream);
    if (found) {
        struct upload upload = *found;
        array_remove(uploads, found - uploads->items);
        *array_push(uploads) = upload;
    } else {
        parts_unread(parts, "unknown_stream");
        uploads_open(uploads, stream, &(struct head){0}, parts);
    }
    return &uploads->items[uploads->count - 1];
}

void uploads_feed(struct uploads *uploads, uint32_t stream, struct slice bytes, struct parts *parts)
{
    struct upload *upload = use(uploads, stream, parts);
    if (upload->websocket && !websocket_feed(upload->websocket, &bytes, parts)) {
        if (websocket_is_open(upload->websocket))
            parts_unread(parts, "bad_framing");
        body_feed(upload->body, websocket_held(upload->websocket), parts);
        end_websocket(upload, parts);
    }
    body_feed(upload->body, bytes, parts);
}

static void skip(struct upload *upload, uint64_t len, struct parts *parts)
{
    if (upload->websocket)
        websocket_skip(upload->websocket, len, parts);
    else
        body_skip(upload->body, len, parts);
}

void uploads_skip(struct uploads *uploads, uint32_t stream, uint64_t len, struct parts *parts)
{
    struct upload *upload = find(uploads, stream);
    if (upload)
        skip(upload, len, parts);
}

void uploads_skip_all(struct uploads *uploads, struct parts *parts)
{
    array_each(upload, uploads)
        skip(upload, LENGTH_UNKNOWN, parts);
}

void uploads_close_all(struct uploads *uploads, struct parts *parts)
{
    while (uploads->count)
        uploads_close(uploads, uploads->items[0].stream, parts);
}

void uploads_free(struct uploads *uploads)
{
    array_each(upload, uploads) {
        body_free(&upload->body);
        websocket_free(&upload->websocket);
    }
    array_free(uploads);
}

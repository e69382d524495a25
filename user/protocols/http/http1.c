#include "protocols/http/http1.h"

#include "protocols/http/docker.h"
#include "protocols/http/head.h"

#define HEAD_MAX (64 << 10)
/* Only this much of an unfinished first line is tested, which is more than any method has. */
#define LINE_START 32
#define PREFACE_HEAD "PRI * HTTP/2.0\r\n\r\n"
#define BLANK_LINE "\n\r\n"

static bool ends_with_blank_line(struct slice text)
{
    return slice_is(slice_tail(text, 2), "\n\n") || slice_is(slice_tail(text, 3), BLANK_LINE);
}

static void drop_head(struct http1 *http, enum http1_state next)
{
    buffer_free(&http->head);
    http->progress = (struct head_progress){0};
    http->has_line = false;
    http->state = next;
}

static void end_body(struct http1 *http, struct part_sink *sink)
{
    body_end(&http->body, sink);
    http->state = http->websocket ? HTTP1_WEBSOCKET : HTTP1_IDLE;
}

static void end_websocket(struct http1 *http, struct part_sink *sink)
{
    if (http->websocket)
        websocket_end(http->websocket, sink);
    websocket_free(&http->websocket);
    http->state = HTTP1_IDLE;
}

static enum http1_state begin_body(struct http1 *http, const struct http_head *head)
{
    struct body_framing framing = head_framing(head);
    http->websocket = websocket_new(head);
    http->left = framing.length;
    http->chunks = (struct chunks){0};
    if (framing.chunked || framing.length) {
        http->body = body_new(head);
        return framing.chunked ? HTTP1_CHUNKS : HTTP1_BODY;
    }
    if (http->websocket)
        return HTTP1_WEBSOCKET;
    return slice_is(head->method, "CONNECT") ? HTTP1_START : HTTP1_IDLE;
}

static void end_head(struct http1 *http, struct part_sink *sink)
{
    if (slice_is(slice_of_buffer(&http->head), PREFACE_HEAD)) {
        drop_head(http, HTTP1_PREFACE);
        return;
    }
    _cleanup_(head_free) struct http_head head = head_parse(slice_of_buffer(&http->head));
    request_emit(&head, &http->progress, sink);
    enum http1_state next = begin_body(http, &head);
    if (http->body && request_is_for_container_engine(&head, sink) && docker_is_login(&head))
        body_expect_login(http->body);
    drop_head(http, next);
}

static void flush_head(struct http1 *http, struct part_sink *sink)
{
    if (!http->has_line) {
        payload_add(&http->raw, slice_of_buffer(&http->head), sink);
        drop_head(http, HTTP1_IDLE);
        return;
    }
    /* The preface's line is a constant, and no request. */
    if (slice_is(slice_trim_ascii(slice_of_buffer(&http->head)), "PRI * HTTP/2.0")) {
        http->progress.emitted = http->head.len;
        return;
    }
    _cleanup_(head_free) struct http_head head = head_parse(slice_of_buffer(&http->head));
    request_emit(&head, &http->progress, sink);
}

static void lose_sync(struct http1 *http, const char *last)
{
    memcpy(http->last, last, sizeof(http->last));
    http->state = HTTP1_OUT_OF_SYNC;
}

/*
 * Gives up on a head that is too long or has a gap. The rest of the request is read as a body of
 * unknown length and coding.
 */
static void abandon_head(struct http1 *http, struct part_sink *sink)
{
    flush_head(http, sink);
    if (http->state != HTTP1_HEAD)
        return;
    http->body = body_new(&(struct http_head){0});
    drop_head(http, HTTP1_OUT_OF_SYNC);
    lose_sync(http, "...");
}

static void check_first_line(struct http1 *http, bool is_whole, struct part_sink *sink)
{
    struct slice start = slice_of_buffer(&http->head);
    enum head_start starts = head_starts(is_whole ? start : slice_take(&start, LINE_START));
    http->has_line = starts == HEAD_YES;
    if (starts == HEAD_YES)
        payload_end(&http->raw, sink);
    else if (starts == HEAD_NO)
        flush_head(http, sink);
}

static void read_head_line(struct http1 *http, struct slice *bytes, struct part_sink *sink)
{
    struct slice line = slice_take_line(bytes);
    buffer_add(&http->head, line.data, line.len);
    if (!http->has_line)
        check_first_line(http, line.data[line.len - 1] == '\n', sink);

    if (http->has_line && ends_with_blank_line(slice_of_buffer(&http->head))) {
        end_head(http, sink);
    } else if (http->head.len > HEAD_MAX && !sink->handler->heads_are_bounded) {
        abandon_head(http, sink);
        if (http->state == HTTP1_OUT_OF_SYNC)
            sink_unread(sink, "headers_unread");
    }
}

static void read_idle(struct http1 *http, struct slice *bytes, struct part_sink *sink)
{
    if (head_starts(*bytes) != HEAD_NO)
        http->state = HTTP1_HEAD;
    else
        payload_add(&http->raw, slice_take(bytes, bytes->len), sink);
}

static void read_start(struct http1 *http, struct slice *bytes, struct part_sink *sink)
{
    if (!non_http_feed(&http->non_http, bytes, &http->raw, sink))
        http->state = HTTP1_IDLE;
}

static void read_body(struct http1 *http, struct slice *bytes, struct part_sink *sink)
{
    struct slice piece = slice_take(bytes, http->left);
    body_feed(http->body, piece, sink);
    http->left -= piece.len;
    if (!http->left)
        end_body(http, sink);
}

static void read_chunks(struct http1 *http, struct slice *bytes, struct part_sink *sink)
{
    struct chunk_piece piece = chunks_take(&http->chunks, bytes);
    body_feed(http->body, piece.data, sink);
    body_feed_extra(http->body, piece.extra, sink);
    if (http->chunks.state == CHUNKS_DONE)
        end_body(http, sink);
    else if (http->chunks.state == CHUNKS_BROKEN)
        lose_sync(http, "...");
}

/*
 * Looks for the next request, which must follow a blank line and start a write. A body that only
 * quotes a request must not pass for one, since a secret in a header counts as a login at its home.
 */
static void read_out_of_sync(struct http1 *http, struct slice *bytes, struct part_sink *sink)
{
    size_t size = sizeof(http->last);
    if (ends_with_blank_line((struct slice){http->last, size}) && head_starts(*bytes) == HEAD_YES) {
        body_end(&http->body, sink);
        end_websocket(http, sink);
        return;
    }
    struct slice tail = slice_tail(*bytes, size);
    memmove(http->last, http->last + tail.len, size - tail.len);
    memcpy(http->last + size - tail.len, tail.data, tail.len);
    body_feed(http->body, slice_take(bytes, bytes->len), sink);
}

/* If the server refused the upgrade, the client may go on with HTTP. */
static void read_websocket(struct http1 *http, struct slice *bytes, struct part_sink *sink)
{
    struct websocket *websocket = http->websocket;
    bool recovers = websocket_is_out_of_sync(websocket) && head_starts(*bytes) == HEAD_YES;
    if (!recovers && websocket_feed(websocket, bytes, sink))
        return;
    if (websocket_is_open(websocket) && head_starts(*bytes) == HEAD_NO)
        sink_unread(sink, "bad_framing");

    struct slice held = websocket_held(websocket);
    if (held.len)
        buffer_add(&http->head, held.data, held.len);
    end_websocket(http, sink);
    if (held.len)
        http->state = HTTP1_HEAD;
}

void http1_feed(struct http1 *http, struct slice *bytes, struct part_sink *sink)
{
    static void (*const readers[])(struct http1 *, struct slice *, struct part_sink *) = {
        [HTTP1_START] = read_start,         [HTTP1_IDLE] = read_idle,
        [HTTP1_HEAD] = read_head_line,      [HTTP1_BODY] = read_body,
        [HTTP1_CHUNKS] = read_chunks,       [HTTP1_OUT_OF_SYNC] = read_out_of_sync,
        [HTTP1_WEBSOCKET] = read_websocket,
    };
    while (bytes->len && http->state != HTTP1_PREFACE)
        readers[http->state](http, bytes, sink);
}

static void skip_in_body(struct http1 *http, uint64_t len, struct part_sink *sink)
{
    if (http->state == HTTP1_BODY) {
        body_skip(http->body, len, sink);
        http->left -= MIN(len, http->left);
        if (!http->left)
            end_body(http, sink);
        return;
    }
    chunks_skip(&http->chunks, len);
    bool out_of_sync = http->state == HTTP1_OUT_OF_SYNC || http->chunks.state == CHUNKS_BROKEN;
    body_skip(http->body, out_of_sync ? LENGTH_UNKNOWN : len, sink);
    if (!out_of_sync)
        return;
    /*
     * The sensor may still have the last of the lost bytes. If not, they may have ended the body.
     */
    struct slice last = slice_tail(sink->after_gap, sizeof(http->last));
    lose_sync(http, last.len == sizeof(http->last) ? last.data : BLANK_LINE);
}

void http1_skip(struct http1 *http, uint64_t len, struct part_sink *sink)
{
    if (http->state == HTTP1_START) {
        non_http_end(&http->non_http, &http->raw, sink);
        http->state = HTTP1_IDLE;
    } else if (http->state == HTTP1_HEAD) {
        abandon_head(http, sink);
    }
    payload_skip(&http->raw, sink);
    if (http->body)
        skip_in_body(http, len, sink);
    else if (http->websocket)
        websocket_skip(http->websocket, len, sink);
}

void http1_flush(struct http1 *http, struct part_sink *sink)
{
    non_http_flush(&http->non_http, &http->raw, sink);
    if (http->progress.emitted < http->head.len)
        flush_head(http, sink);
}

void http1_end(struct http1 *http, struct part_sink *sink)
{
    http1_flush(http, sink);
    body_end(&http->body, sink);
    end_websocket(http, sink);
    payload_end(&http->raw, sink);
}

bool http1_is_waiting(const struct http1 *http)
{
    return http->progress.emitted < http->head.len || non_http_is_waiting(&http->non_http);
}

void http1_free(struct http1 *http)
{
    payload_free(&http->raw);
    non_http_free(&http->non_http);
    buffer_free(&http->head);
    body_free(&http->body);
    websocket_free(&http->websocket);
}

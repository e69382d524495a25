/* Puts a connection's input in order, and passes it to the version of HTTP that is in use. */
#include "events.h"
#include "protocols/http/head.h"
#include "protocols/http/http1.h"
#include "protocols/http/http2.h"

#define REMEMBERED_MAX (64 << 10)

struct http_stream {
    struct parts parts;
    struct http1 http1;
    struct http2 http2;
    uint64_t offset; /* of the next byte */
    bool is_http;
    /* The latest head as it was sent, by which to know a write that is tried again. */
    struct buffer remembered;
    uint64_t remembered_at;
};

struct http_stream *http_stream_new(void)
{
    return xalloc(sizeof(struct http_stream));
}

void http_stream_free(struct http_stream **stream)
{
    if (!*stream)
        return;
    buffer_free(&(*stream)->parts.run);
    buffer_free(&(*stream)->http1.head);
    buffer_free(&(*stream)->remembered);
    hpack_free(&(*stream)->http2.hpack);
    free(take_ptr(*stream));
}

static bool is_http2(const struct http_stream *stream)
{
    return stream->http1.state == HTTP1_PREFACE;
}

static void remember(struct http_stream *stream, struct span head, bool continued)
{
    struct buffer *remembered = &stream->remembered;
    if (!continued || stream->remembered_at + remembered->len != stream->offset) {
        buffer_free(remembered);
        stream->remembered_at = stream->offset;
    }
    buffer_add(remembered, head.data, MIN(head.len, REMEMBERED_MAX - remembered->len));
}

static size_t remembered_len(const struct http_stream *stream, uint64_t offset, struct span bytes)
{
    uint64_t at = offset - stream->remembered_at;
    if (at >= stream->remembered.len)
        return 0;
    size_t len = MIN(bytes.len, stream->remembered.len - at);
    return memcmp(stream->remembered.data + at, bytes.data, len) == 0 ? len : 0;
}

/* A write that failed need not be tried with the same bytes, so only a known head is left out. */
static void repeat(struct http_stream *stream, uint64_t offset, struct span context,
                   struct span bytes)
{
    if (span_take(&bytes, remembered_len(stream, offset, bytes)).len)
        context.len = 0;
    if (!bytes.len)
        return;
    parts_restart(&stream->parts, context);
    parts_gather(&stream->parts, stream->is_http ? PLACE_BODY : PLACE_RAW, bytes);
}

static void skip(struct http_stream *stream, uint64_t len, struct span context)
{
    if (is_http2(stream))
        http2_skip(&stream->http2, len, &stream->parts);
    else
        http1_skip(&stream->http1, len, &stream->parts);
    /* Context from before the gap was handed over already, and may be the end of a head. */
    if (len < context.len && stream->remembered_at + stream->remembered.len == stream->offset)
        span_take(&context, context.len - len);
    parts_restart(&stream->parts, context);
    stream->offset += len;
}

static void parse(struct http_stream *stream, struct span bytes, uint32_t frame_at)
{
    /*
     * A TLS session's address may serve for a new connection. No frame is as long as this spells.
     */
    if (is_http2(stream) && http2_is_between_frames(&stream->http2) &&
        head_starts(bytes) == HEAD_YES)
        stream->http1.state = HTTP1_IDLE;

    if (!is_http2(stream)) {
        http1_feed(&stream->http1, &bytes, &stream->parts);
        if (!is_http2(stream))
            return;
        http2_begin(&stream->http2);
    }
    http2_feed(&stream->http2, bytes, frame_at, &stream->parts);
}

static void advance(struct http_stream *stream, struct span bytes, uint32_t frame_at)
{
    bool in_head = stream->http1.state == HTTP1_HEAD || stream->http2.in_block;
    stream->parts.head_end = NULL;
    parse(stream, bytes, frame_at);
    if (stream->parts.head_end) {
        remember(stream, (struct span){bytes.data, stream->parts.head_end - bytes.data}, in_head);
        stream->is_http |= stream->http1.state > HTTP1_HEAD;
    }
    stream->offset += bytes.len;
}

void http_stream_feed(struct http_stream *stream, const struct http_input *input,
                      const struct http_handler *handler)
{
    struct span bytes = {input->data, input->len}, context = span_take(&bytes, input->context);
    if (context.len > input->offset) /* nothing came before the stream's start */
        span_take(&context, context.len - input->offset);

    stream->parts.handler = handler;
    uint32_t frame_at = input->frame_at;
    if (input->offset > stream->offset) {
        skip(stream, input->offset - stream->offset, context);
    } else if (input->offset < stream->offset) {
        struct span again = span_take(&bytes, stream->offset - input->offset);
        repeat(stream, input->offset, context, again);
        frame_at = frame_at != NO_FRAME && frame_at >= again.len ? frame_at - again.len : NO_FRAME;
    }
    if (bytes.len)
        advance(stream, bytes, frame_at);
    parts_deliver(&stream->parts);
}

void http_stream_flush(struct http_stream *stream, const struct http_handler *handler)
{
    stream->parts.handler = handler;
    http1_flush(&stream->http1, &stream->parts);
    hpack_flush(&stream->http2.hpack, &stream->parts);
    parts_deliver(&stream->parts);
}

void http_stream_end(struct http_stream *stream, const struct http_handler *handler)
{
    http_stream_flush(stream, handler);
}

bool http_stream_is_waiting(const struct http_stream *stream)
{
    return stream->http1.head.len > stream->http1.flushed || stream->http2.hpack.fields.count;
}

bool http_stream_is_lost(const struct http_stream *stream)
{
    return stream->parts.lost;
}

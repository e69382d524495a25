/* Passes a connection's input, and its gaps, to the version of HTTP that is in use. */
#include "protocols/http/head.h"
#include "protocols/http/http1.h"
#include "protocols/http/http2.h"

struct http_stream {
    struct part_sink sink;
    struct http1 http1;
    struct http2 *http2; /* once its preface has come */
    uint64_t offset;     /* of the next byte */
};

struct http_stream *http_stream_new(void)
{
    return xalloc(sizeof(struct http_stream));
}

void http_stream_free(struct http_stream **stream)
{
    if (!*stream)
        return;
    http1_free(&(*stream)->http1);
    http2_free(&(*stream)->http2);
    free(take_ptr(*stream));
}

static void skip(struct http_stream *stream, uint64_t len)
{
    sink_unread(&stream->sink, "bytes_lost");
    if (stream->http2)
        http2_skip(stream->http2, len, &stream->sink);
    else
        http1_skip(&stream->http1, len, &stream->sink);
}

static void parse(struct http_stream *stream, struct slice bytes, uint32_t frame_at)
{
    /*
     * A program may reuse a TLS session's address for a new connection. Read as an HTTP/2 frame
     * length, an HTTP/1 method far exceeds what servers allow. So these bytes start a new
     * connection.
     */
    if (stream->http2 && !http2_is_within_frame(stream->http2) && head_starts(bytes) == HEAD_YES) {
        http2_end(stream->http2, &stream->sink);
        http2_free(&stream->http2);
        stream->http1.state = HTTP1_IDLE;
    }

    if (!stream->http2) {
        http1_feed(&stream->http1, &bytes, &stream->sink);
        if (stream->http1.state != HTTP1_PREFACE)
            return;
        stream->http2 = http2_new();
    }
    http2_feed(stream->http2, bytes, frame_at, &stream->sink);
}

void http_stream_feed(struct http_stream *stream, const struct http_input *input,
                      const struct http_handler *handler)
{
    struct slice bytes = {input->data, input->len}, context = slice_take(&bytes, input->context);
    stream->sink.handler = handler;
    if (input->offset != stream->offset) {
        stream->sink.after_gap = context;
        skip(stream, input->offset - stream->offset);
    }
    stream->offset = input->offset + bytes.len;
    if (bytes.len)
        parse(stream, bytes, input->frame_at);
    stream->sink.after_gap = (struct slice){0};
    payloads_pause(&stream->sink);
}

void http_stream_flush(struct http_stream *stream, const struct http_handler *handler)
{
    stream->sink.handler = handler;
    http1_flush(&stream->http1, &stream->sink);
    if (stream->http2)
        http2_flush(stream->http2, &stream->sink);
    payloads_pause(&stream->sink);
}

void http_stream_end(struct http_stream *stream, const struct http_handler *handler)
{
    stream->sink.handler = handler;
    http1_end(&stream->http1, &stream->sink);
    if (stream->http2)
        http2_end(stream->http2, &stream->sink);
}

bool http_stream_is_waiting(const struct http_stream *stream)
{
    return http1_is_waiting(&stream->http1) || (stream->http2 && http2_is_waiting(stream->http2));
}

bool http_starts_request(const char *data, size_t len)
{
    return head_starts((struct slice){data, len}) != HEAD_NO;
}

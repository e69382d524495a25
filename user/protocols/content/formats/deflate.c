/* Deflate (RFC 1951), bare and in the wrappers of zlib, gzip, HTTP and WebSocket. */
#define ZLIB_CONST

#include <limits.h>
#include <zlib.h>

#include "protocols/content/formats/formats.h"

#define GZIP_WBITS 16
#define BETWEEN_BLOCKS 128 /* in a z_stream's data_type */
#define GZIP_FIXED_HEADER 10
#define GZIP_RESERVED_FLAGS 0xe0
#define MESSAGE_TAIL "\0\0\xff\xff"

static void *allocate_items(void *opaque, unsigned count, unsigned size)
{
    return codec_allocate(opaque, (size_t)count * size);
}

static bool start_inflate(struct codec *codec, int window_bits)
{
    z_stream *stream = codec->state;
    *stream = (z_stream){.zalloc = allocate_items, .zfree = codec_release, .opaque = codec};
    return inflateInit2(stream, window_bits) == Z_OK;
}

static bool start_deflate(struct codec *codec)
{
    return start_inflate(codec, -MAX_WBITS);
}

static bool start_zlib(struct codec *codec)
{
    return start_inflate(codec, MAX_WBITS);
}

static bool start_gzip(struct codec *codec)
{
    return start_inflate(codec, MAX_WBITS + GZIP_WBITS);
}

static enum progress inflate_block(struct codec *codec, struct span *in, uint8_t *out, size_t *len)
{
    z_stream *stream = codec->state;
    stream->next_in = in->data;
    stream->avail_in = MIN(in->len, UINT_MAX);
    stream->next_out = out;
    stream->avail_out = *len;
    int result = inflate(stream, Z_BLOCK);
    span_take(in, stream->next_in - in->data);
    *len -= stream->avail_out;
    codec->is_between_blocks = stream->data_type & BETWEEN_BLOCKS;
    if (result == Z_STREAM_END)
        return PROGRESS_END;
    return result == Z_OK || result == Z_BUF_ERROR ? PROGRESS_MORE : PROGRESS_BAD;
}

static void stop_inflate(struct codec *codec)
{
    z_stream *stream = codec->state;
    if (stream->state)
        inflateEnd(stream);
}

static void restart_inflate(struct codec *codec)
{
    inflateReset(codec->state);
}

#define INFLATE_WITH(start)                                                              \
    {                                                                                    \
        sizeof(z_stream), start, inflate_block, stop_inflate, .restart = restart_inflate \
    }

const struct compression deflate_compression = INFLATE_WITH(start_deflate);
const struct compression zlib_compression = INFLATE_WITH(start_zlib);
static const struct compression gzip_compression = INFLATE_WITH(start_gzip);

static enum progress run_zlib(struct container *container)
{
    if (!container->codec) {
        container->previewed = container->reading->previewed;
        container->reading->previewed = 0;
    }
    return container_decompress(container, &zlib_compression);
}

static enum progress run_http_deflate(struct container *container)
{
    if (container->codec)
        return container_decode(container, container_pass);
    if (container->in.len < 2)
        return PROGRESS_MORE;
    const uint8_t *head = container->in.data;
    return container_decompress(container, is_zlib_header(head[0], head[1]) ? &zlib_compression
                                                                            : &deflate_compression);
}

/* A message may end with a final block (RFC 7692, 7.2.3.4), and the next still refers to it. */
static enum progress run_websocket_deflate(struct container *container)
{
    bool *after_final_block = container->state;
    for (;;) {
        if (*after_final_block) {
            /* The tail completes an empty block, unless the sender left out that block's start. */
            enum answer is_tail = starts_with(container->in, MESSAGE_TAIL, 4);
            if (is_tail == ANSWER_UNSURE)
                return PROGRESS_MORE;
            span_take(&container->in, is_tail == ANSWER_YES ? 4 : 0);
            inflateResetKeep(container->codec->state);
        }
        enum progress progress = container_decompress(container, &deflate_compression);
        *after_final_block = progress == PROGRESS_END;
        if (!*after_final_block)
            return progress;
    }
}

/* The sender fills the header's name, comment and extra field freely, so they are judged. */
static enum progress run_gzip(struct container *container)
{
    bool *has_header = container->state;
    if (!container->codec && !container_start_codec(container, &gzip_compression))
        return PROGRESS_LIMIT;
    if (!*has_header) {
        struct span header = container->in;
        uint8_t none;
        enum progress progress = codec_run(container->codec, &container->in, &none, &(size_t){0});
        if (progress != PROGRESS_MORE)
            return progress;
        header.len -= container->in.len;
        span_take(&header, GZIP_FIXED_HEADER - MIN(container->consumed, GZIP_FIXED_HEADER));
        container_pass(container, header);
        *has_header = container->codec->is_between_blocks;
        if (!*has_header)
            return PROGRESS_MORE;
        container_split(container);
    }
    return container_decode(container, container_pass);
}

static enum answer recognise_gzip(struct span head)
{
    enum answer answer = starts_with(head, "\x1f\x8b\x08", 3);
    if (answer != ANSWER_YES)
        return answer;
    return head.len < 4                         ? ANSWER_UNSURE
           : head.data[3] & GZIP_RESERVED_FLAGS ? ANSWER_NO
                                                : ANSWER_YES;
}

const struct format gzip_format = {"gzip", sizeof(bool), .run = run_gzip,
                                   .recognise = recognise_gzip};
const struct format zlib_format = {"zlib", .run = run_zlib};
const struct format http_deflate_format = {"deflate", .run = run_http_deflate};
const struct format websocket_deflate_format = {"deflate", sizeof(bool),
                                                .run = run_websocket_deflate};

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
    return decompressor_allocate(opaque, (size_t)count * size);
}

static bool start_inflate(struct decompressor *decompressor, int window_bits)
{
    z_stream *stream = decompressor->state;
    *stream =
        (z_stream){.zalloc = allocate_items, .zfree = decompressor_release, .opaque = decompressor};
    return inflateInit2(stream, window_bits) == Z_OK;
}

static bool start_deflate(struct decompressor *decompressor)
{
    return start_inflate(decompressor, -MAX_WBITS);
}

static bool start_zlib(struct decompressor *decompressor)
{
    return start_inflate(decompressor, MAX_WBITS);
}

static bool start_gzip(struct decompressor *decompressor)
{
    return start_inflate(decompressor, MAX_WBITS + GZIP_WBITS);
}

static enum unpack_status inflate_block(struct decompressor *decompressor, struct byte_view *in,
                                        uint8_t *out, size_t *len)
{
    z_stream *stream = decompressor->state;
    stream->next_in = in->data;
    stream->avail_in = MIN(in->len, UINT_MAX);
    stream->next_out = out;
    stream->avail_out = *len;
    int result = inflate(stream, Z_BLOCK);
    bytes_take(in, stream->next_in - in->data);
    *len -= stream->avail_out;
    decompressor->is_between_blocks = stream->data_type & BETWEEN_BLOCKS;
    if (result == Z_STREAM_END)
        return UNPACK_END;
    return result == Z_OK || result == Z_BUF_ERROR ? UNPACK_MORE : UNPACK_BAD;
}

static void stop_inflate(struct decompressor *decompressor)
{
    z_stream *stream = decompressor->state;
    if (stream->state)
        inflateEnd(stream);
}

static void restart_inflate(struct decompressor *decompressor)
{
    inflateReset(decompressor->state);
}

#define INFLATE_WITH(start)                                                              \
    {                                                                                    \
        sizeof(z_stream), start, inflate_block, stop_inflate, .restart = restart_inflate \
    }

const struct compression deflate_compression = INFLATE_WITH(start_deflate);
const struct compression zlib_compression = INFLATE_WITH(start_zlib);
const struct compression gzip_compression = INFLATE_WITH(start_gzip);

static enum unpack_status run_zlib(struct wrapper *wrapper)
{
    if (!wrapper->decompressor) {
        wrapper->previewed = wrapper->shared->previewed;
        wrapper->shared->previewed = 0;
    }
    return wrapper_decompress(wrapper, &zlib_compression);
}

static enum unpack_status run_http_deflate(struct wrapper *wrapper)
{
    if (wrapper->decompressor)
        return wrapper_decode(wrapper, wrapper_pass);
    if (wrapper->in.len < 2)
        return UNPACK_MORE;
    const uint8_t *head = wrapper->in.data;
    return wrapper_decompress(wrapper, is_zlib_header(head[0], head[1]) ? &zlib_compression
                                                                        : &deflate_compression);
}

/* A message may end with a final block (RFC 7692, 7.2.3.4), and the next still refers to it. */
static enum unpack_status run_websocket_deflate(struct wrapper *wrapper)
{
    bool *after_final_block = wrapper->state;
    for (;;) {
        if (*after_final_block) {
            /* The tail completes an empty block, unless the sender left out that block's start. */
            enum recognition is_tail = starts_with(wrapper->in, MESSAGE_TAIL, 4);
            if (is_tail == RECOGNISED_UNSURE)
                return UNPACK_MORE;
            bytes_take(&wrapper->in, is_tail == RECOGNISED_YES ? 4 : 0);
            inflateResetKeep(wrapper->decompressor->state);
        }
        enum unpack_status status = wrapper_decompress(wrapper, &deflate_compression);
        *after_final_block = status == UNPACK_END;
        if (!*after_final_block)
            return status;
    }
}

/*
 * The sender chooses the header's name, comment and extra field freely, so those are classified
 * too.
 */
static enum unpack_status run_gzip(struct wrapper *wrapper)
{
    bool *has_header = wrapper->state;
    if (!wrapper->decompressor && !wrapper_start_decompressor(wrapper, &gzip_compression))
        return UNPACK_LIMIT;
    if (!*has_header) {
        struct byte_view header = wrapper->in;
        uint8_t none;
        enum unpack_status status =
            decompressor_run(wrapper->decompressor, &wrapper->in, &none, &(size_t){0});
        if (status != UNPACK_MORE)
            return status;
        header.len -= wrapper->in.len;
        bytes_take(&header, GZIP_FIXED_HEADER - MIN(wrapper->consumed, GZIP_FIXED_HEADER));
        wrapper_pass(wrapper, header);
        *has_header = wrapper->decompressor->is_between_blocks;
        if (!*has_header)
            return UNPACK_MORE;
        wrapper_split(wrapper);
    }
    return wrapper_decode(wrapper, wrapper_pass);
}

static enum recognition recognise_gzip(struct byte_view head)
{
    enum recognition answer = starts_with(head, "\x1f\x8b\x08", 3);
    if (answer != RECOGNISED_YES)
        return answer;
    return head.len < 4                         ? RECOGNISED_UNSURE
           : head.data[3] & GZIP_RESERVED_FLAGS ? RECOGNISED_NO
                                                : RECOGNISED_YES;
}

const struct wrapper_format gzip_format = {"gzip", sizeof(bool), .run = run_gzip,
                                           .recognise = recognise_gzip};
const struct wrapper_format zlib_format = {"zlib", .run = run_zlib};
const struct wrapper_format http_deflate_format = {"deflate", .run = run_http_deflate};
const struct wrapper_format websocket_deflate_format = {"deflate", sizeof(bool),
                                                        .run = run_websocket_deflate};

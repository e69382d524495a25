#include "protocols/content/codec.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY /* for an allocator of our own */

#include <brotli/decode.h>
#include <limits.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/memory.h"

#define ZSTD_WINDOW_LOG_MAX 27 /* what the zstd program accepts, and its --long writes */

struct codec {
    enum codec_kind kind;
    struct content_budget *budget;
    size_t memory_max;
    bool refused; /* an allocation */
    bool waiting;
    z_stream zlib;
    ZSTD_DCtx *zstd;
    BrotliDecoderState *brotli;
};

/* Precedes each allocation, since the libraries do not say how much they free. */
union block {
    size_t size;
    max_align_t alignment;
};

static void *allocate(void *opaque, size_t size)
{
    struct codec *codec = opaque;
    bool fits = size <= codec->memory_max && codec->budget->memory + size <= codec->memory_max;
    union block *block = fits ? malloc(sizeof(*block) + size) : NULL;
    if (!block) {
        codec->refused = true;
        return NULL;
    }
    block->size = size;
    codec->budget->memory += size;
    return block + 1;
}

static void *allocate_items(void *opaque, unsigned count, unsigned size)
{
    return allocate(opaque, (size_t)count * size);
}

static void release(void *opaque, void *memory)
{
    struct codec *codec = opaque;
    if (!memory)
        return;
    union block *block = (union block *)memory - 1;
    codec->budget->memory -= block->size;
    explicit_bzero(memory, block->size);
    free(block);
}

static int window_bits(enum codec_kind kind)
{
    return kind == CODEC_ZLIB ? MAX_WBITS : -MAX_WBITS;
}

static bool start(struct codec *codec)
{
    switch (codec->kind) {
    case CODEC_ZSTD:
        codec->zstd = ZSTD_createDCtx_advanced((ZSTD_customMem){allocate, release, codec});
        return codec->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(codec->zstd, ZSTD_d_windowLogMax,
                                                                   ZSTD_WINDOW_LOG_MAX));
    case CODEC_BROTLI:
        codec->brotli = BrotliDecoderCreateInstance(allocate, release, codec);
        return codec->brotli;
    default:
        codec->zlib = (z_stream){.zalloc = allocate_items, .zfree = release, .opaque = codec};
        return inflateInit2(&codec->zlib, window_bits(codec->kind)) == Z_OK;
    }
}

struct codec *codec_new(enum codec_kind kind, struct content_budget *budget, size_t memory_max)
{
    _cleanup_(codec_free) struct codec *codec = xalloc(sizeof(*codec));
    *codec = (struct codec){.kind = kind, .budget = budget, .memory_max = memory_max};
    return start(codec) ? take_ptr(codec) : NULL;
}

void codec_free(struct codec **codec)
{
    if (!*codec)
        return;
    if ((*codec)->zlib.state)
        inflateEnd(&(*codec)->zlib);
    ZSTD_freeDCtx((*codec)->zstd);
    BrotliDecoderDestroyInstance((*codec)->brotli);
    free(take_ptr(*codec));
}

void codec_restart(struct codec *codec, enum codec_kind kind)
{
    codec->kind = kind;
    codec->refused = false;
    inflateReset2(&codec->zlib, window_bits(kind));
}

void codec_resume(struct codec *codec)
{
    inflateResetKeep(&codec->zlib);
}

static enum progress run_zlib(struct codec *codec, struct span *in, uint8_t *out, size_t *len)
{
    z_stream *stream = &codec->zlib;
    stream->next_in = in->data;
    stream->avail_in = MIN(in->len, UINT_MAX);
    stream->next_out = out;
    stream->avail_out = *len;
    int result = inflate(stream, Z_SYNC_FLUSH);
    span_take(in, stream->next_in - in->data);
    *len -= stream->avail_out;
    if (result == Z_STREAM_END)
        return PROGRESS_END;
    return result == Z_OK || result == Z_BUF_ERROR ? PROGRESS_MORE : PROGRESS_BAD;
}

static enum progress run_zstd(struct codec *codec, struct span *in, uint8_t *out, size_t *len)
{
    ZSTD_inBuffer input = {in->data, in->len, 0};
    ZSTD_outBuffer output = {out, *len, 0};
    size_t result = ZSTD_decompressStream(codec->zstd, &output, &input);
    span_take(in, input.pos);
    *len = output.pos;
    codec->waiting = ZSTD_nextInputType(codec->zstd) == ZSTDnit_block ||
                     ZSTD_nextInputType(codec->zstd) == ZSTDnit_lastBlock;
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return PROGRESS_LIMIT;
    if (ZSTD_isError(result))
        return PROGRESS_BAD;
    return result ? PROGRESS_MORE : PROGRESS_END;
}

static enum progress run_brotli(struct codec *codec, struct span *in, uint8_t *out, size_t *len)
{
    size_t room = *len;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(codec->brotli, &in->len, &in->data, &room, &out, NULL);
    *len -= room;
    if (result == BROTLI_DECODER_RESULT_SUCCESS)
        return PROGRESS_END;
    return result == BROTLI_DECODER_RESULT_ERROR ? PROGRESS_BAD : PROGRESS_MORE;
}

enum progress codec_run(struct codec *codec, struct span *in, uint8_t *out, size_t *len)
{
    enum progress progress = codec->zstd     ? run_zstd(codec, in, out, len)
                             : codec->brotli ? run_brotli(codec, in, out, len)
                                             : run_zlib(codec, in, out, len);
    return codec->refused ? PROGRESS_LIMIT : progress;
}

bool codec_is_waiting(const struct codec *codec)
{
    return codec->waiting;
}

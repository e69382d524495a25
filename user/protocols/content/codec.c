#include "protocols/content/codec.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY /* for an allocator of our own */

#include <brotli/decode.h>
#include <limits.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define ZSTD_WINDOW_LOG_MAX 27 /* what the zstd program accepts, and its --long writes */
#define ZSTD_FIRST_INPUT 4
#define MAPPED_MIN (256 << 10)
#define GZIP_WBITS 16
#define BETWEEN_BLOCKS 128 /* in data_type */

struct codec {
    enum codec_kind kind;
    struct meter *meter;
    bool refused; /* an allocation */
    z_stream zlib;
    ZSTD_DCtx *zstd;
    size_t zstd_wants; /* bytes, to finish the present block */
    bool zstd_waits;
    BrotliDecoderState *brotli;
};

/* Precedes each allocation, since the libraries do not say how much they free. */
union block {
    size_t size;
    max_align_t alignment;
};

/*
 * A large window is mapped, so that it needs no wiping: unmapped pages are gone from the process.
 * To wipe it would touch every page, where a short stream uses few.
 */
static union block *get_block(size_t size)
{
    if (size < MAPPED_MIN)
        return malloc(sizeof(union block) + size);
    void *pages = mmap(NULL, sizeof(union block) + size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static void put_block(union block *block)
{
    if (block->size >= MAPPED_MIN) {
        munmap(block, sizeof(*block) + block->size);
        return;
    }
    explicit_bzero(block + 1, block->size);
    free(block);
}

static void *allocate(void *opaque, size_t size)
{
    struct codec *codec = opaque;
    /* Brotli fills its whole window before it returns any of it. */
    size_t work = codec->kind == CODEC_BROTLI ? size / 2 : MIN(size, MAPPED_MIN) / 16;
    if (meter_work(codec->meter, work) && meter_reserve(codec->meter, size)) {
        union block *block = get_block(size);
        if (block) {
            block->size = size;
            return block + 1;
        }
        meter_release(codec->meter, size);
    }
    codec->refused = true;
    return NULL;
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
    meter_release(codec->meter, block->size);
    put_block(block);
}

static int window_bits(enum codec_kind kind)
{
    return kind == CODEC_DEFLATE ? -MAX_WBITS
           : kind == CODEC_GZIP  ? MAX_WBITS + GZIP_WBITS
                                 : MAX_WBITS;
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

struct codec *codec_new(enum codec_kind kind, struct meter *meter)
{
    _cleanup_(codec_free) struct codec *codec = xalloc(sizeof(*codec));
    *codec = (struct codec){.kind = kind, .meter = meter, .zstd_wants = ZSTD_FIRST_INPUT};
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

void codec_restart(struct codec *codec)
{
    codec->refused = false;
    inflateReset(&codec->zlib);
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
    int result = inflate(stream, Z_BLOCK);
    span_take(in, stream->next_in - in->data);
    *len -= stream->avail_out;
    if (result == Z_STREAM_END)
        return PROGRESS_END;
    return result == Z_OK || result == Z_BUF_ERROR ? PROGRESS_MORE : PROGRESS_BAD;
}

static enum progress run_zstd(struct codec *codec, struct span *in, uint8_t *out, size_t *len)
{
    ZSTD_inBuffer input = {in->data, MIN(in->len, codec->zstd_wants), 0};
    ZSTD_outBuffer output = {out, *len, 0};
    size_t result = ZSTD_decompressStream(codec->zstd, &output, &input);
    span_take(in, ZSTD_isError(result) ? input.size : input.pos);
    *len = output.pos;
    codec->zstd_wants = result;
    if (input.pos) {
        ZSTD_nextInputType_e next = ZSTD_nextInputType(codec->zstd);
        codec->zstd_waits = next == ZSTDnit_block || next == ZSTDnit_lastBlock;
    }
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
    return codec->zstd_waits;
}

bool codec_is_between_blocks(const struct codec *codec)
{
    return codec->zlib.data_type & BETWEEN_BLOCKS;
}

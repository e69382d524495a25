/* One frame of Zstandard (RFC 8878). */
#define ZSTD_STATIC_LINKING_ONLY /* for an allocator of our own */

#include <zstd.h>
#include <zstd_errors.h>

#include "protocols/content/formats/formats.h"

#define WINDOW_LOG_MAX 27 /* what the zstd program accepts, and its --long writes */
#define FIRST_INPUT 4

struct zstd_state {
    ZSTD_DCtx *context;
    size_t wanted; /* how many bytes finish the present block */
};

static bool start_zstd(struct decompressor *decompressor)
{
    struct zstd_state *zstd = decompressor->state;
    zstd->wanted = FIRST_INPUT;
    zstd->context = ZSTD_createDCtx_advanced(
        (ZSTD_customMem){decompressor_allocate, decompressor_release, decompressor});
    return zstd->context && !ZSTD_isError(ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax,
                                                                 WINDOW_LOG_MAX));
}

static enum unpack_status decompress_zstd(struct decompressor *decompressor, struct byte_view *in,
                                          uint8_t *out, size_t *len)
{
    struct zstd_state *zstd = decompressor->state;
    ZSTD_inBuffer input = {in->data, MIN(in->len, zstd->wanted), 0};
    ZSTD_outBuffer output = {out, *len, 0};
    size_t result = ZSTD_decompressStream(zstd->context, &output, &input);
    bytes_take(in, ZSTD_isError(result) ? input.size : input.pos);
    *len = output.pos;
    zstd->wanted = result;
    if (input.pos) {
        ZSTD_nextInputType_e next = ZSTD_nextInputType(zstd->context);
        decompressor->is_waiting = next == ZSTDnit_block || next == ZSTDnit_lastBlock;
    }
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return UNPACK_LIMIT;
    if (ZSTD_isError(result))
        return UNPACK_BAD;
    return result ? UNPACK_MORE : UNPACK_END;
}

static void stop_zstd(struct decompressor *decompressor)
{
    struct zstd_state *zstd = decompressor->state;
    ZSTD_freeDCtx(zstd->context);
}

const struct compression zstd_compression = {sizeof(struct zstd_state), start_zstd, decompress_zstd,
                                             .stop = stop_zstd};

static enum unpack_status run_zstd(struct wrapper *wrapper)
{
    return wrapper_decompress(wrapper, &zstd_compression);
}

/* A skippable frame does not count as a wrapper, so its bytes are classified as they stand. */
static enum recognition recognise_zstd(struct byte_view head)
{
    return starts_with(head, "\x28\xb5\x2f\xfd", 4);
}

const struct wrapper_format zstd_format = {"zstd", .run = run_zstd, .recognise = recognise_zstd};

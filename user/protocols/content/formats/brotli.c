/* Brotli (RFC 7932). It has no magic number, so it is read only where a protocol declares it. */
#include <brotli/decode.h>

#include "protocols/content/formats/formats.h"

struct brotli_state {
    BrotliDecoderState *instance;
};

static bool start_brotli(struct decompressor *decompressor)
{
    struct brotli_state *brotli = decompressor->state;
    brotli->instance =
        BrotliDecoderCreateInstance(decompressor_allocate, decompressor_release, decompressor);
    return brotli->instance;
}

static enum unpack_status decompress_brotli(struct decompressor *decompressor, struct byte_view *in,
                                            uint8_t *out, size_t *len)
{
    struct brotli_state *brotli = decompressor->state;
    size_t room = *len;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(brotli->instance, &in->len, &in->data, &room, &out, NULL);
    *len -= room;
    if (result == BROTLI_DECODER_RESULT_SUCCESS)
        return UNPACK_END;
    return result == BROTLI_DECODER_RESULT_ERROR ? UNPACK_BAD : UNPACK_MORE;
}

static void stop_brotli(struct decompressor *decompressor)
{
    struct brotli_state *brotli = decompressor->state;
    BrotliDecoderDestroyInstance(brotli->instance);
}

const struct compression brotli_compression = {sizeof(struct brotli_state), start_brotli,
                                               decompress_brotli, stop_brotli,
                                               .fills_window = true};

static enum unpack_status run_brotli(struct wrapper *wrapper)
{
    return wrapper_decompress(wrapper, &brotli_compression);
}

const struct wrapper_format brotli_format = {"brotli", .run = run_brotli};

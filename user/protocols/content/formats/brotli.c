/* Brotli (RFC 7932). It has no magic number, so it is read only where a protocol declares it. */
#include <brotli/decode.h>

#include "protocols/content/formats/formats.h"

struct brotli_state {
    BrotliDecoderState *instance;
};

static bool start_brotli(struct codec *codec)
{
    struct brotli_state *brotli = codec->state;
    brotli->instance = BrotliDecoderCreateInstance(codec_allocate, codec_release, codec);
    return brotli->instance;
}

static enum progress decompress_brotli(struct codec *codec, struct span *in, uint8_t *out,
                                       size_t *len)
{
    struct brotli_state *brotli = codec->state;
    size_t room = *len;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(brotli->instance, &in->len, &in->data, &room, &out, NULL);
    *len -= room;
    if (result == BROTLI_DECODER_RESULT_SUCCESS)
        return PROGRESS_END;
    return result == BROTLI_DECODER_RESULT_ERROR ? PROGRESS_BAD : PROGRESS_MORE;
}

static void stop_brotli(struct codec *codec)
{
    struct brotli_state *brotli = codec->state;
    BrotliDecoderDestroyInstance(brotli->instance);
}

static const struct compression brotli_compression = {sizeof(struct brotli_state), start_brotli,
                                                      decompress_brotli, stop_brotli,
                                                      .fills_window = true};

static enum progress run_brotli(struct container *container)
{
    return container_decompress(container, &brotli_compression);
}

const struct format brotli_format = {"brotli", .run = run_brotli};

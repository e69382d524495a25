/* One interface to zlib, libzstd and libbrotlidec, whose memory is counted and wiped. */
#pragma once

#include "protocols/content.h"

struct codec;

enum codec_kind {
    CODEC_DEFLATE, /* raw */
    CODEC_ZLIB,
    CODEC_ZSTD, /* one frame */
    CODEC_BROTLI,
};

enum progress {
    PROGRESS_MORE,  /* the input is used up, or the output is full */
    PROGRESS_END,   /* the compressed data ended as it should */
    PROGRESS_BAD,   /* the input is not in this format */
    PROGRESS_LIMIT, /* going on would pass a bound */
};

/* Bytes that are consumed from the front. */
struct span {
    const uint8_t *data;
    size_t len;
};

static inline struct span span_take(struct span *span, size_t len)
{
    struct span taken = {span->data, len < span->len ? len : span->len};
    span->data += taken.len;
    span->len -= taken.len;
    return taken;
}

/* The libraries allocate until the budget holds memory_max bytes. NULL if it already does. */
struct codec *codec_new(enum codec_kind kind, struct content_budget *budget, size_t memory_max);
void codec_free(struct codec **codec);
/* Starts a deflate or zlib codec afresh, as either of the two. */
void codec_restart(struct codec *codec, enum codec_kind kind);
/* Goes on after a final deflate block. What follows may refer to the output so far. */
void codec_resume(struct codec *codec);
/* Decodes into out. *len is the room there, and becomes the number of bytes written. */
enum progress codec_run(struct codec *codec, struct span *in, uint8_t *out, size_t *len);
/* Whether input was taken whose output cannot come until there is more. */
bool codec_is_waiting(const struct codec *codec);

/* One interface to zlib, libzstd and libbrotlidec, whose memory is counted and wiped. */
#pragma once

#include "protocols/content/meter.h"
#include "protocols/content/span.h"

struct codec;

enum codec_kind {
    CODEC_DEFLATE, /* raw */
    CODEC_ZLIB,
    CODEC_GZIP, /* one member */
    CODEC_ZSTD, /* one frame */
    CODEC_BROTLI,
};

enum progress {
    PROGRESS_MORE,  /* it goes on */
    PROGRESS_END,   /* the compressed data ended as it should */
    PROGRESS_BAD,   /* the input is not in this format */
    PROGRESS_LIMIT, /* going on would pass a bound */
};

/* NULL if the meter has no room for it. */
struct codec *codec_new(enum codec_kind kind, struct meter *meter);
void codec_free(struct codec **codec);
/* Starts a deflate, zlib or gzip codec afresh. */
void codec_restart(struct codec *codec);
/* Goes on after a final deflate block. What follows may refer to the output so far. */
void codec_resume(struct codec *codec);
/*
 * Decodes into out. *len is the room there, and becomes the number of bytes written. It stops after
 * a header and after each block, so that one call does little work.
 */
enum progress codec_run(struct codec *codec, struct span *in, uint8_t *out, size_t *len);
/* Whether input was taken whose output cannot come until there is more. */
bool codec_is_waiting(const struct codec *codec);
/* Whether the last run ended a header or a block of deflate. */
bool codec_is_between_blocks(const struct codec *codec);

/*
 * Single steps of decoding, such as base64 or percent escapes. Each finds what it can decode in a
 * text, and remembers where in the text each digit came from.
 */
#pragma once

#include "base/memory.h"
#include "types.h"

enum codec {
    CODEC_BASE64, /* either alphabet */
    CODEC_BASE32,
    CODEC_HEX,
    CODEC_UTF16,
    CODEC_SPACED,
    CODEC_PERCENT,
    CODEC_FORM, /* percent-encoding with '+' for a space */
    CODEC_JSON,
    CODEC_REVERSED,
    CODEC_LINES,  /* takes out line wraps */
    CODEC_LABELS, /* takes out a host name's dots */
    CODECS,
};

/*
 * The digits of one run of encoded text. The caller owns both arrays, which need one more element
 * than the text has bytes.
 */
struct digits {
    u8 *values;
    u32 *places; /* where each starts in the text */
    size_t count;
    size_t next;   /* where the search goes on; start at 0 */
    size_t wanted; /* a run that decodes to fewer bytes is skipped */
};

/*
 * Fills digits with the next run that is long enough to hold a match. Returns false if there is
 * none.
 */
bool codec_next(enum codec codec, const char *text, size_t len, struct digits *digits);
/* How many bits of the decoded text each digit holds. */
unsigned codec_bits(enum codec codec);
/* Packs digits into bytes. Returns their number. */
size_t codec_pack(enum codec codec, const u8 *digits, size_t count, char *out);
/* Turns a range of digits into the range of the text that they came from. */
void codec_locate(enum codec codec, const struct digits *digits, size_t *start, size_t *end);
/*
 * The name of the encoding, given the bytes that hold the match. NULL for a step that only removes
 * line breaks or dots.
 */
const char *codec_name(enum codec codec, const char *text, size_t len);

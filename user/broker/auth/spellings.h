/*
 * The ways in which a response can spell a real value: plain, in base64, in hex, and with the
 * escapes of URLs and of JSON. Each has a cover of the same length, which spells the decoy. So a
 * body can be scrubbed as it streams, and its Content-Length still holds.
 */
#pragma once

#include "base/array.h"
#include "base/slice.h"

/* A shorter text would be found by chance. */
#define SPELLING_MIN 8
#define SPELLING_LONG 16

struct value_spelling {
    struct buffer text;
    struct buffer cover;
    /* The text starts with this many bytes that the decoy shares. A match does not need them. */
    size_t lead;
    /*
     * In base64, the digit on either side of the text has bits of both the value and its
     * neighbour. These are the bits of those digits in which the decoy differs.
     */
    uint8_t flip_before, flip_after;
    const char *digits; /* the alphabet of that base64 */
};

struct value_spellings {
    struct value_spelling *items;
    size_t count;
    size_t capacity;
};

void spellings_make(struct value_spellings *spellings, struct slice real, struct slice decoy);
void spellings_free(struct value_spellings *spellings);

/* What a match consists of. */
static inline struct slice spelling_secret(const struct value_spelling *spelling)
{
    return slice_from(slice_of_buffer(&spelling->text), spelling->lead);
}

/* Overwrites a match that starts at an offset of the data. */
void spelling_cover(const struct value_spelling *spelling, char *data, size_t len, size_t at);

/*
 * Replaces values in a text and leaves every other byte as it is. A value may be escaped or
 * wrapped (escapes.h), and may stand within base64 or UTF-16, at any depth.
 */
#pragma once

#include "base/array.h"
#include "base/slice.h"

#define SPARED_MAX 64

struct substitution {
    struct slice from, to;
    bool is_word;    /* it is so short that it does not count as part of a longer word */
    uint64_t spared; /* a bit for each of its first occurrences that stays as it is */
    size_t seen;     /* set to the number of its occurrences */
};

struct substitutions {
    struct substitution *items;
    size_t count;
    size_t capacity;
};

/* Sets out to the new text, and returns whether it differs. Of two values, the longer wins. */
bool rewrite_text(struct slice text, struct substitutions *substitutions, struct buffer *out);

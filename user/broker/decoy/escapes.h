/*
 * Finds a value in a text however its characters are escaped there, and writes another value with
 * the same escapes. It knows no file format, and tries every escape that some format has.
 */
#pragma once

#include "base/slice.h"

#define READINGS_MAX 6

static inline bool escapes_may_start(char c)
{
    return c == '\\' || c == '%' || c == '&' || c == '\'' || c == '"' || c == '$';
}

/* One way to read the start of a text: len bytes of it stand for one character. */
struct escape_reading {
    size_t len;
    char bytes[4]; /* in UTF-8 */
    size_t count;  /* of those bytes */
};

/* Lists the ways to read the first character, the likeliest first. The last takes it literally. */
size_t escapes_read(struct slice text, struct escape_reading readings[READINGS_MAX]);

/*
 * How many bytes at the start of the text spell the value, or 0. A long value may be wrapped over
 * several lines.
 */
size_t escapes_match(struct slice text, struct slice value);
/*
 * The text starts with a spelling of from. Appends to in the same spelling: with the same line
 * breaks, and the same escape wherever the two have the same character.
 */
void escapes_respell(struct slice text, struct slice from, struct slice to, struct buffer *out);

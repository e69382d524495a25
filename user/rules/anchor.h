/* Finds text that every match of a regular expression holds, so that a search can skip to it. */
#pragma once

#include <string.h>

#include "base/memory.h"

/* A match holds the text, from min_offset to max_offset bytes after the place where it is tried. */
struct anchor {
    char *text; /* to free; empty if the pattern has none */
    size_t len;
    size_t min_offset, max_offset;
    size_t prefix_len; /* of the plain text that the pattern starts with, which may be another */
    char first;        /* of that prefix, or 0 */
};

/* The longest run of plain text before the first open-ended repeat or unfamiliar syntax. */
struct anchor anchor_of(const char *pattern);

/* Whether a match could start with this text. */
static inline bool anchor_fits(const struct anchor *anchor, const char *text, size_t len)
{
    if (len < anchor->min_offset + anchor->len)
        return false;
    const char *first = text + anchor->min_offset;
    if (anchor->min_offset == anchor->max_offset)
        return !anchor->len || (first[anchor->len - 1] == anchor->text[anchor->len - 1] &&
                                !memcmp(first, anchor->text, anchor->len));
    size_t end = MIN(len, anchor->max_offset + anchor->len);
    return memmem(first, end - anchor->min_offset, anchor->text, anchor->len);
}

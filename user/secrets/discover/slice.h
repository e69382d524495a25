/* A borrowed run of bytes, and the cuts that parsers make in one. */
#pragma once

#include <string.h>

#include "base/buffer.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LETTERS LOWER UPPER
#define DIGITS "0123456789"
#define BASE64 LETTERS DIGITS "+/"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

struct slice {
    const char *data;
    size_t len;
};

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline struct slice slice_of_buffer(const struct buffer *buffer)
{
    return (struct slice){buffer_text(buffer), buffer->len};
}

static inline struct slice slice_between(const char *start, const char *end)
{
    return (struct slice){start, end - start};
}

static inline const char *slice_end(struct slice text)
{
    return text.data + text.len;
}

static inline struct slice slice_from(struct slice text, size_t offset)
{
    return slice_between(text.data + MIN(offset, text.len), slice_end(text));
}

/* Like strspn() and strcspn(). A NUL ends both. */
size_t slice_span(struct slice text, const char *accept);
size_t slice_span_not(struct slice text, const char *reject);

bool slice_is(struct slice text, const char *word);      /* in any letter case */
bool slice_is_any(struct slice text, const char *words); /* likewise, of "one|two|three" */
bool slice_starts(struct slice text, const char *prefix);
/* Moves past the prefix, in any letter case, if it is there. */
bool slice_skip(struct slice *text, const char *prefix);
const char *slice_find(struct slice text, const char *needle);
struct slice slice_trim(struct slice text);
struct slice slice_unquote(struct slice text);
/* Returns what precedes the next separator, or all there is, and moves past both. */
struct slice slice_cut(struct slice *text, char separator);
struct slice slice_cut_at(struct slice *text, const char *separator);

/* Whether it is UTF-8, with no control characters but tabs and line breaks. */
bool slice_is_text(struct slice text);
/* Appends the bytes that base64 of either alphabet stands for. Padding is optional. */
bool slice_decode_base64(struct slice text, struct buffer *out);

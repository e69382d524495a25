/* A borrowed run of text that need not end in a NUL, and the ways that parsers take one apart. */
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
    const char *data; /* may be NULL if len is 0. Some functions return NULL for "not found". */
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

/* What follows the first offset bytes. An offset past the end gives an empty slice. */
static inline struct slice slice_from(struct slice text, size_t offset)
{
    offset = MIN(offset, text.len);
    return offset ? (struct slice){text.data + offset, text.len - offset} : text;
}

/* The last len bytes, or all of a shorter text. */
static inline struct slice slice_tail(struct slice text, size_t len)
{
    return slice_from(text, text.len - MIN(text.len, len));
}

/* Removes up to len bytes from the front of the text, and returns them. */
static inline struct slice slice_take(struct slice *text, size_t len)
{
    struct slice taken = {text->data, MIN(len, text->len)};
    *text = slice_from(*text, len);
    return taken;
}

/* Like strspn() and strcspn(). A NUL ends both. */
size_t slice_span(struct slice text, const char *accept);
size_t slice_span_not(struct slice text, const char *reject);

static inline bool slice_has_only(struct slice text, const char *set)
{
    return slice_span(text, set) == text.len;
}

/* A NUL in the text counts as one of the set. */
static inline bool slice_has_any(struct slice text, const char *set)
{
    return slice_span_not(text, set) < text.len;
}

bool slice_is(struct slice text, const char *word);       /* in any letter case */
bool slice_is_any(struct slice text, const char *words);  /* likewise, of "one|two|three" */
bool slice_starts(struct slice text, const char *prefix); /* letter case counts */
/* Moves past the prefix, in any letter case, if it is there. */
bool slice_skip(struct slice *text, const char *prefix);
const char *slice_find(struct slice text, const char *needle);
/* Both drop white space at either end. slice_trim() drops no-break spaces too. */
struct slice slice_trim(struct slice text);
struct slice slice_trim_ascii(struct slice text);
struct slice slice_unquote(struct slice text);
/* Returns what precedes the next separator, or all there is, and moves past both. */
struct slice slice_cut(struct slice *text, char separator);
struct slice slice_cut_at(struct slice *text, const char *separator);
/* Removes and returns the first line with its line feed, or all there is. */
struct slice slice_take_line(struct slice *text);

/* Whether it is UTF-8, with no control characters but tabs and line breaks. */
bool slice_is_text(struct slice text);
/* Appends the bytes that base64 of either alphabet stands for. Padding is optional. */
bool slice_decode_base64(struct slice text, struct buffer *out);
/* Appends the base64 of the bytes, in one of libsodium's sodium_base64_VARIANT_ forms. */
void slice_encode_base64(struct slice bytes, int variant, struct buffer *out);
/* Appends the text with each %XX decoded, and returns all that the buffer then holds. */
struct slice slice_percent_decode(struct slice text, struct buffer *out);
/* The value of a hexadecimal digit, or -1. */
int hex_digit_value(char digit);

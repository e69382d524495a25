/* A view of untrusted bytes, and the ways to take it apart. Comparisons ignore letter case. */
#pragma once

#include <string.h>

#include "base/buffer.h"

struct span {
    const char *data; /* NULL if there is none */
    size_t len;
};

static inline struct span span_of(const struct buffer *buffer)
{
    return (struct span){buffer->data, buffer->len};
}

/* Removes up to len bytes from the front of a span, and returns them. */
static inline struct span span_take(struct span *span, size_t len)
{
    struct span taken = {span->data, MIN(len, span->len)};
    if (taken.len)
        *span = (struct span){span->data + taken.len, span->len - taken.len};
    return taken;
}

/* Removes and returns what comes before the separator, or all. The separator goes too. */
struct span span_split(struct span *span, char separator);
/* Removes and returns one line with its line feed, or all. */
struct span span_take_line(struct span *span);
/* Removes the prefix, if the span starts with it. */
bool span_skip(struct span *span, const char *prefix);
struct span span_trim(struct span span);
/* The last len bytes, or all. */
struct span span_tail(struct span span, size_t len);
bool span_is(struct span span, const char *text);
/* The value of a parameter in a list such as `a=1; b="2"`, without its quotes. */
struct span span_parameter(struct span list, char separator, const char *name);
/* Appends the text with each %XX decoded, and returns all that the buffer holds. */
struct span span_percent_decode(struct span text, struct buffer *out);
/* Appends what base64 of either alphabet stands for, as far as it is valid. */
void span_base64_decode(struct span text, struct buffer *out);

/* The value of a hexadecimal digit, or -1. */
int hex_digit_value(char digit);

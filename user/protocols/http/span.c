#include "protocols/http/span.h"

#include <ctype.h>
#include <sodium.h>
#include <strings.h>

static size_t len_before(struct span span, char separator)
{
    const char *found = span.len ? memchr(span.data, separator, span.len) : NULL;
    return found ? (size_t)(found - span.data) : span.len;
}

struct span span_split(struct span *span, char separator)
{
    struct span taken = span_take(span, len_before(*span, separator));
    span_take(span, 1);
    return taken;
}

struct span span_take_line(struct span *span)
{
    return span_take(span, len_before(*span, '\n') + 1);
}

bool span_skip(struct span *span, const char *prefix)
{
    struct span rest = *span;
    if (!span_is(span_take(&rest, strlen(prefix)), prefix))
        return false;
    *span = rest;
    return true;
}

struct span span_trim(struct span span)
{
    while (span.len && isspace((uint8_t)span.data[0]))
        span_take(&span, 1);
    while (span.len && isspace((uint8_t)span.data[span.len - 1]))
        span.len--;
    return span;
}

struct span span_tail(struct span span, size_t len)
{
    span_take(&span, span.len - MIN(span.len, len));
    return span;
}

bool span_is(struct span span, const char *text)
{
    return span.len == strlen(text) && (!span.len || strncasecmp(span.data, text, span.len) == 0);
}

struct span span_parameter(struct span list, char separator, const char *name)
{
    while (list.len) {
        struct span value = span_split(&list, separator);
        if (!span_is(span_trim(span_split(&value, '=')), name))
            continue;
        value = span_trim(value);
        return span_skip(&value, "\"") ? span_split(&value, '"') : value;
    }
    return (struct span){0};
}

int hex_digit_value(char digit)
{
    if (!isxdigit((uint8_t)digit))
        return -1;
    return isdigit((uint8_t)digit) ? digit - '0' : tolower((uint8_t)digit) - 'a' + 10;
}

struct span span_percent_decode(struct span text, struct buffer *out)
{
    size_t len = out->len;
    buffer_extend(out, text.len);
    for (size_t i = 0; i < text.len; i++) {
        bool escapes = text.data[i] == '%' && i + 2 < text.len;
        int high = escapes ? hex_digit_value(text.data[i + 1]) : -1;
        int low = high < 0 ? -1 : hex_digit_value(text.data[i + 2]);
        out->data[len++] = low < 0 ? text.data[i] : (char)(high << 4 | low);
        i += low < 0 ? 0 : 2;
    }
    buffer_truncate(out, len);
    return span_of(out);
}

void span_base64_decode(struct span text, struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer digits = {0};
    for (size_t i = 0; i < text.len; i++)
        buffer_add_char(&digits, text.data[i] == '-'   ? '+'
                                 : text.data[i] == '_' ? '/'
                                                       : text.data[i]);

    const char *end;
    size_t start = out->len, len = 0;
    if (sodium_base642bin((uint8_t *)buffer_extend(out, text.len), text.len, buffer_text(&digits),
                          digits.len, NULL, &len, &end, sodium_base64_VARIANT_ORIGINAL_NO_PADDING))
        len = 0;
    buffer_truncate(out, start + len);
}

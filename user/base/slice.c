#include "base/slice.h"

#include <ctype.h>
#include <sodium.h>

#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0" /* comes with text that was copied from a web page */

size_t slice_span(struct slice text, const char *accept)
{
    size_t len = 0;
    while (len < text.len && text.data[len] && strchr(accept, text.data[len]))
        len++;
    return len;
}

size_t slice_span_not(struct slice text, const char *reject)
{
    size_t len = 0;
    while (len < text.len && !strchr(reject, text.data[len]))
        len++;
    return len;
}

bool slice_is(struct slice text, const char *word)
{
    return slice_skip(&text, word) && !text.len;
}

bool slice_is_any(struct slice text, const char *words)
{
    for (const char *end; *words; words = *end ? end + 1 : end) {
        end = strchrnul(words, '|');
        if ((size_t)(end - words) == text.len && !strncasecmp(words, text.data, text.len))
            return true;
    }
    return false;
}

bool slice_starts(struct slice text, const char *prefix)
{
    size_t len = strlen(prefix);
    return text.len >= len && memcmp(text.data, prefix, len) == 0;
}

/* tolower() would look up the locale's table for each character. */
static char ascii_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

bool slice_skip(struct slice *text, const char *prefix)
{
    size_t len = 0;
    for (; prefix[len]; len++) {
        if (len == text->len || ascii_lower(text->data[len]) != ascii_lower(prefix[len]))
            return false;
    }
    *text = slice_from(*text, len);
    return true;
}

const char *slice_find(struct slice text, const char *needle)
{
    /* Not memmem(): AddressSanitizer checks all of the text on each call, which is quadratic. */
    for (const char *at; (at = memchr(text.data, *needle, text.len));) {
        text = slice_between(at, slice_end(text));
        if (slice_starts(text, needle))
            return at;
        text = slice_from(text, 1);
    }
    return NULL;
}

static size_t trailing_space(struct slice text)
{
    if (text.len && isspace((unsigned char)text.data[text.len - 1]))
        return 1;
    return text.len > 1 && slice_starts(slice_from(text, text.len - 2), NO_BREAK_SPACE) ? 2 : 0;
}

struct slice slice_trim(struct slice text)
{
    while (text.len && (isspace((unsigned char)*text.data) || slice_starts(text, NO_BREAK_SPACE)))
        text = slice_from(text, *text.data == *NO_BREAK_SPACE ? 2 : 1);
    for (size_t len; (len = trailing_space(text));)
        text.len -= len;
    return text;
}

struct slice slice_trim_ascii(struct slice text)
{
    while (text.len && isspace((uint8_t)text.data[0]))
        slice_take(&text, 1);
    while (text.len && isspace((uint8_t)text.data[text.len - 1]))
        text.len--;
    return text;
}

static size_t len_before(struct slice text, char separator)
{
    const char *found = text.len ? memchr(text.data, separator, text.len) : NULL;
    return found ? (size_t)(found - text.data) : text.len;
}

struct slice slice_cut(struct slice *text, char separator)
{
    struct slice head = {text->data, len_before(*text, separator)};
    *text = slice_from(*text, head.len + 1);
    return head;
}

struct slice slice_take_line(struct slice *text)
{
    return slice_take(text, len_before(*text, '\n') + 1);
}

struct slice slice_cut_at(struct slice *text, const char *separator)
{
    const char *at = slice_find(*text, separator);
    struct slice head = at ? slice_between(text->data, at) : *text;
    *text = slice_from(*text, head.len + strlen(separator));
    return head;
}

bool slice_is_text(struct slice text)
{
    for (size_t i = 0, len; i < text.len; i += len) {
        unsigned char c = text.data[i];
        len = utf8_char_len(text.data + i, text.len - i);
        if (!len || (iscntrl(c) && c != '\t' && c != '\n' && c != '\r'))
            return false;
    }
    return true;
}

bool slice_decode_base64(struct slice text, struct buffer *out)
{
    bool url_safe = memchr(text.data, '-', text.len) || memchr(text.data, '_', text.len);
    int variant = url_safe ? sodium_base64_VARIANT_URLSAFE_NO_PADDING
                           : sodium_base64_VARIANT_ORIGINAL_NO_PADDING;
    size_t start = out->len, len = 0;
    unsigned char *bytes = (unsigned char *)buffer_extend(out, text.len);
    bool valid =
        sodium_base642bin(bytes, text.len, text.data, text.len, "= \r\n", &len, NULL, variant) == 0;
    buffer_truncate(out, start + len);
    return valid;
}

struct slice slice_unquote(struct slice text)
{
    bool quoted = text.len > 2 && (*text.data == '"' || *text.data == '\'') &&
                  text.data[text.len - 1] == *text.data;
    return quoted ? (struct slice){text.data + 1, text.len - 2} : text;
}

int hex_digit_value(char digit)
{
    if (!isxdigit((uint8_t)digit))
        return -1;
    return isdigit((uint8_t)digit) ? digit - '0' : tolower((uint8_t)digit) - 'a' + 10;
}

void slice_encode_base64(struct slice bytes, int variant, struct buffer *out)
{
    size_t size = sodium_base64_encoded_len(bytes.len, variant); /* with the NUL */
    sodium_bin2base64(buffer_extend(out, size - 1), size, (const uint8_t *)bytes.data, bytes.len,
                      variant);
}

struct slice slice_percent_decode(struct slice text, struct buffer *out)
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
    return slice_of_buffer(out);
}

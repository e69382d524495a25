#include "protocols/http/head.h"

#include <ctype.h>

#define METHOD_MAX 20
#define LENGTH_DIGITS_MAX 18

struct request_line {
    struct slice method, target, version;
};

/* Careless code puts spaces in a target, so the version is the last word. */
static struct request_line take_request_line(struct slice *head)
{
    struct slice line = slice_trim_ascii(slice_cut(head, '\n'));
    struct request_line parsed = {.method = slice_cut(&line, ' ')};
    const char *space = line.len ? memrchr(line.data, ' ', line.len) : NULL;
    parsed.target = slice_take(&line, space ? (size_t)(space - line.data) : line.len);
    parsed.version = slice_trim_ascii(line);
    return parsed;
}

/*
 * Only the start of a common method is held back. Otherwise any word in capitals would delay a
 * stream that is not HTTP.
 */
static bool may_be_common_method(struct slice bytes)
{
    static const char *const methods[] = {"GET ",     "POST ",    "PUT ",   "HEAD ", "DELETE ",
                                          "OPTIONS ", "CONNECT ", "PATCH ", "PRI "};
    for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
        if (memcmp(bytes.data, methods[i], MIN(bytes.len, strlen(methods[i]))) == 0)
            return true;
    }
    return false;
}

enum head_start head_starts(struct slice bytes)
{
    size_t method = 0;
    while (method < MIN(bytes.len, METHOD_MAX) && isupper((uint8_t)bytes.data[method]))
        method++;
    if (!method || (method < bytes.len && bytes.data[method] != ' '))
        return HEAD_NO;
    if (!memchr(bytes.data, '\n', bytes.len))
        return may_be_common_method(bytes) ? HEAD_MAYBE : HEAD_NO;

    struct slice version = take_request_line(&bytes).version;
    bool known = slice_is(version, "HTTP/1.1") || slice_is(version, "HTTP/1.0") ||
                 slice_is(version, "HTTP/2.0");
    return known ? HEAD_YES : HEAD_NO;
}

struct http_head head_parse(struct slice text)
{
    struct http_head head = {.text = text, .has_line = true};
    struct request_line line = take_request_line(&text);
    head.method = line.method;
    head.target = line.target;
    while (text.len) {
        struct slice value = slice_cut(&text, '\n'),
                     name = slice_trim_ascii(slice_cut(&value, ':'));
        *array_push(&head.fields) = (struct http_field){name, slice_trim_ascii(value)};
    }
    return head;
}

static uint64_t parse_length(struct slice value)
{
    uint64_t length = 0;
    for (size_t i = 0; i < MIN(value.len, LENGTH_DIGITS_MAX) && isdigit((uint8_t)value.data[i]);
         i++)
        length = length * 10 + (value.data[i] - '0');
    return length;
}

struct body_framing head_framing(const struct http_head *head)
{
    struct body_framing framing = {0};
    array_each(field, &head->fields) {
        if (slice_is(field->name, "content-length"))
            framing.length = parse_length(field->value);
        else if (slice_is(field->name, "transfer-encoding"))
            framing.chunked = !slice_is(field->value, "identity");
    }
    return framing;
}

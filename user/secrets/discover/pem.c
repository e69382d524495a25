/* Private keys, in PEM armour and without. The value is the base64 body, without line breaks. */
#include <ctype.h>
#include <sodium.h>

#include "secrets/discover/key_layout.h"
#include "secrets/discover/search.h"

#define MIN_BODY 40
#define MAX_TITLE 40
#define MAX_KEY_SIZE 16384
#define HEAD_LEN 20 /* characters of base64 that show whether a key may follow */

/* Moves past "-----BEGIN ... PRIVATE KEY-----". */
static bool skip_title(struct slice *text)
{
    if (!slice_skip(text, "-----BEGIN "))
        return false;
    struct slice title = {text->data, MIN(text->len, MAX_TITLE)};
    title.len = slice_span_not(title, "-\n");
    *text = slice_from(*text, title.len);
    return slice_find(title, "PRIVATE KEY") && slice_skip(text, "-----");
}

/* In a variable or in JSON, line breaks are often spelled \n, or have become spaces. */
static struct slice next_line(struct slice *text)
{
    struct slice line = {text->data, slice_span_not(*text, "\r\n\\")};
    *text = slice_from(*text, line.len);
    if (!slice_skip(text, "\\n") && !slice_skip(text, "\\r"))
        *text = slice_from(*text, 1);
    return slice_trim(line);
}

static void add_body(struct slice text, struct buffer *body)
{
    while (text.len) {
        struct slice line = next_line(&text);
        bool is_header = memchr(line.data, ':', line.len);
        bool is_checksum = line.len == 5 && *line.data == '='; /* of OpenPGP's armour */
        for (size_t i = 0; i < line.len && !is_header && !is_checksum; i++) {
            char c = line.data[i];
            if (isalnum((unsigned char)c) || c == '+' || c == '/' || c == '=')
                buffer_add_char(body, c);
        }
    }
}

/* The characters of the base64 body that encode only private numbers. */
static struct slice random_part(struct slice body)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    slice_decode_base64(body, &bytes);
    struct slice key = slice_of_buffer(&bytes), part = private_part(key);
    if (part.len == key.len || !part.len)
        return body;

    size_t start = part.data - key.data;
    return slice_between(body.data + howmany(start * 4, 3),
                         body.data + MAX((start + part.len) * 4 / 3, howmany(start * 4, 3)));
}

static void report_key(const struct search *search, struct slice body, struct slice random,
                       struct slice raw)
{
    search_report(search,
                  &(struct candidate){rules_kind(search->rules, "private-key"), body, random, raw});
}

void report_key_body(const struct search *search, struct slice body, struct slice raw)
{
    report_key(search, body, random_part(body), raw);
}

size_t scan_private_key(const struct search *search, struct slice text)
{
    struct slice rest = text;
    if (!skip_title(&rest))
        return 0;
    const char *end = slice_find(rest, "-----");
    if (!end || !slice_starts(slice_between(end, slice_end(rest)), "-----END"))
        return 0;

    _cleanup_(buffer_free) struct buffer body = {0};
    add_body(slice_between(rest.data, end), &body);
    if (body.len >= MIN_BODY)
        report_key_body(search, slice_of_buffer(&body), slice_between(rest.data, end));
    return end - text.data;
}

/* Takes the lines of base64 that start the text. All but the last are long. */
static struct slice cut_body(struct slice text, struct buffer *body)
{
    for (struct slice rest = text;;) {
        size_t len = slice_span(rest, BASE64);
        bool is_last = len < MIN_BODY || slice_starts(slice_from(rest, len), "=");
        len += slice_span(slice_from(rest, len), "=");
        buffer_add(body, rest.data, len);
        rest = slice_from(rest, len);

        const char *end = rest.data;
        if (!slice_skip(&rest, "\\r\\n") && !slice_skip(&rest, "\\n"))
            rest = slice_from(rest, slice_span(rest, " \r\n"));
        if (is_last || rest.data == end)
            return slice_between(text.data, end);
    }
}

size_t scan_bare_key(const struct search *search, struct slice text)
{
    struct slice head = {text.data, MIN(text.len, HEAD_LEN)};
    _cleanup_(buffer_free) struct buffer bytes = {0}, body = {0};
    if (slice_span(head, BASE64) < HEAD_LEN || !slice_decode_base64(head, &bytes) ||
        !starts_like_private_key(slice_of_buffer(&bytes)))
        return 0;

    struct slice raw = cut_body(text, &body);
    buffer_truncate(&bytes, 0);
    /* A word that follows the key may have been taken for its last line. */
    if (!slice_decode_base64(slice_of_buffer(&body), &bytes))
        slice_decode_base64((struct slice){body.data, body.len / 4 * 4}, &bytes);
    size_t size = private_key_size(slice_of_buffer(&bytes));
    if (size)
        report_key_body(search, (struct slice){body.data, MIN(body.len, howmany(size, 3) * 4)},
                        raw);
    /* A short last line may really be the next word, so the caller must still search it. */
    size_t last = 0;
    while (last < MIN(raw.len, MIN_BODY) && strchr(BASE64, raw.data[raw.len - last - 1]))
        last++;
    return last < MIN_BODY ? raw.len - last : raw.len;
}

bool scan_binary_key(const struct search *search, struct slice bytes)
{
    if (!bytes.len || bytes.len > MAX_KEY_SIZE || private_key_size(bytes) != bytes.len)
        return false;

    _cleanup_(buffer_free) struct buffer body = {0};
    slice_encode_base64(bytes, sodium_base64_VARIANT_ORIGINAL, &body);
    /* The matcher finds these bytes in base64 too. */
    report_key(search, slice_of(body.data), private_part(bytes), bytes);
    return true;
}

/*
 * RFC 7518, section 6: "d" is the private part of an RSA or elliptic curve key, "k" a shared key.
 */
bool scan_web_key(const struct search *search, const cJSON *object)
{
    if (!json_get_text(object, "kty"))
        return false;
    const char *secret = json_get_text(object, "d") ?: json_get_text(object, "k");
    if (secret && *secret)
        report_key(search, slice_of(secret), slice_of(secret), slice_of(secret));
    return true;
}

/* Searches a piece of a body for the field that a value stands in, and for URLs. */
#include <ctype.h>

#include "base/slice.h"
#include "protocols/http.h"

#define VALUE_MAX 8192
#define KEY_MAX 64
#define HOST_MAX 260
#define URLS_MAX 64

/* Steps back over characters that fit, and returns where it stopped. */
static size_t back_over(const char *body, size_t at, size_t most, bool (*fits)(char))
{
    for (; at && most && fits(body[at - 1]); most--)
        at--;
    return at;
}

static bool is_space(char c)
{
    return isspace((uint8_t)c);
}

static bool is_key_char(char c)
{
    return isalnum((uint8_t)c) || (c && strchr("_-.[]%", c));
}

static bool is_json_value_char(char c)
{
    return isgraph((uint8_t)c) && c != '"';
}

static bool is_form_value_char(char c)
{
    return is_json_value_char(c) && c != '&';
}

/* Steps back over a character and the white space after it. */
static bool back_past(const char *body, size_t *at, char c)
{
    *at = back_over(body, *at, VALUE_MAX, is_space);
    return *at && body[--*at] == c;
}

static size_t value_end(const char *body, size_t len, size_t at, bool (*fits)(char))
{
    size_t limit = MIN(len, at + VALUE_MAX);
    while (at < limit && fits(body[at]))
        at++;
    return at;
}

/*
 * Whether the quote at this offset opens a key of an outermost object. Several objects may follow
 * one another, as a WebSocket's messages do.
 */
static bool is_outermost(const char *body, size_t quote)
{
    size_t depth = 0;
    bool in_string = false;
    for (size_t at = 0; at < quote && quote <= VALUE_MAX; at++) {
        if (!depth && body[at] != '{' && !is_space(body[at]))
            return false;
        if (in_string && body[at] == '\\')
            at++;
        else if (body[at] == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (body[at] == '{' || body[at] == '[') - (body[at] == '}' || body[at] == ']');
    }
    return depth == 1 && !in_string;
}

/* The quotes of JSON within a JSON string are escaped, so its keys do not count. */
static char *json_key(const char *body, size_t len, size_t start, size_t end)
{
    size_t at = back_over(body, start, VALUE_MAX, is_json_value_char);
    end = value_end(body, len, end, is_json_value_char);
    if (!at || body[--at] != '"' || (end < len && body[end] != '"') || !back_past(body, &at, ':') ||
        !back_past(body, &at, '"'))
        return NULL;
    size_t key = back_over(body, at, KEY_MAX, is_key_char);
    if (!key || key == at || body[key - 1] != '"')
        return NULL;
    return xformat("%s%.*s", is_outermost(body, key - 1) ? "" : NESTED_FIELD, (int)(at - key),
                   body + key);
}

static char *form_key(const char *body, size_t len, size_t start, size_t end)
{
    size_t key = back_over(body, start, VALUE_MAX, is_form_value_char);
    size_t key_end = value_end(body, MIN(start, key + KEY_MAX), key, is_key_char);
    end = value_end(body, len, end, is_form_value_char);
    bool ends = value_end(body, len, end, is_space) == len || body[end] == '&';
    if ((key && body[key - 1] != '&') || key_end == key || key_end == start ||
        body[key_end] != '=' || !ends)
        return NULL;
    return xmemdup(body + key, key_end - key);
}

char *http_field_at(const char *body, size_t len, size_t start, size_t end)
{
    if (start >= end || end > len)
        return NULL;
    return json_key(body, len, start, end) ?: form_key(body, len, start, end);
}

/* Takes one character, undoing percent-encoding or a JSON escape. Gives NUL at the end. */
static char take_char(struct slice *text)
{
    struct slice rest = *text;
    char digits[3] = "";
    if (slice_is(slice_take(&rest, 2), "\\/")) {
        *text = rest;
        return '/';
    }
    rest = *text;
    size_t prefix = slice_is(slice_take(&rest, 4), "\\u00") ? 4 : text->len && text->data[0] == '%';
    if (prefix && text->len >= prefix + 2)
        memcpy(digits, text->data + prefix, 2);
    if (isxdigit((uint8_t)digits[0]) && isxdigit((uint8_t)digits[1])) {
        slice_take(text, prefix + 2);
        return (char)strtoul(digits, NULL, 16);
    }
    return text->len ? slice_take(text, 1).data[0] : '\0';
}

static bool take_word(struct slice *text, const char *word)
{
    struct slice rest = *text;
    for (; *word; word++) {
        if (tolower((uint8_t)take_char(&rest)) != *word)
            return false;
    }
    *text = rest;
    return true;
}

/* The host keeps its letter case, without which redaction would miss a secret in base64. */
static void take_host(struct slice *text, struct strings *hosts)
{
    char host[HOST_MAX + 1];
    size_t len = 0;
    struct slice ahead = *text;
    bool ended = false; /* unless an '@' follows, which makes all of this a login */
    for (size_t taken = 0; taken < 2 * HOST_MAX && len < HOST_MAX; taken++) {
        char c = take_char(&ahead);
        if (c == '@')
            len = ended = 0;
        else if (!isalnum((uint8_t)c) && !(c && strchr("-._:[]", c)))
            ended = true;
        else if (!ended)
            host[len++] = c;
        if (strchr(" \t\r\n\"<>/?#", c) || (ended && c == '=' && !memchr(host, ':', len)))
            break;
        if (!ended)
            *text = ahead;
    }
    /* What follows a colon and is no port is the start of a password. */
    host[len] = '\0';
    const char *colon = *host == '[' ? NULL : strchr(host, ':');
    if (colon && colon[strspn(colon, ":.0123456789")])
        len = colon - host;
    while (len && strchr(".:", host[len - 1]))
        len--;
    host[len] = '\0';
    if (len)
        strings_add_once(hosts, host);
}

void http_find_urls(const char *text, size_t len, struct strings *hosts)
{
    struct slice rest = {text, len};
    while (rest.len && hosts->count < URLS_MAX) {
        if (tolower((uint8_t)slice_take(&rest, 1).data[0]) == 'h' &&
            (take_word(&rest, "ttp://") || take_word(&rest, "ttps://")))
            take_host(&rest, hosts);
    }
}

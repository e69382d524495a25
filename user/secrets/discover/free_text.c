/*
 * Finds secrets in free text in one pass: tokens by their shapes, private keys, URL passwords and
 * NAME=VALUE. Each is tried only where a word starts.
 */
#include <ctype.h>

#include "secrets/discover/heuristics.h"
#include "secrets/discover/names.h"
#include "secrets/discover/search.h"

#define MAX_NAME 128
#define NEARBY 128
#define ENCODED_PEM "LS0tLS1CRUdJTi" /* "-----BEGIN" in base64, as kubeconfigs and CI keep keys */

static bool is_word_char(char c)
{
    return (unsigned)((c | 0x20) - 'a') < 26 || (unsigned)(c - '0') < 10 || c == '_';
}

static bool token_at(const struct search *search, struct slice text, size_t at,
                     struct candidate *out)
{
    struct token token;
    if (!rules_token_at(search->rules, text.data, text.len, at, &token))
        return false;

    *out = candidate_of(&token, text.data);
    return true;
}

bool scan_whole_token(const struct search *search, struct slice value, struct candidate *token)
{
    return token_at(search, value, 0, token) && token->value.len == value.len;
}

static size_t scan_encoded_key(const struct search *search, struct slice text)
{
    text.len = slice_span(text, BASE64 "=");
    _cleanup_(buffer_free) struct buffer pem = {0};
    slice_decode_base64(text, &pem);

    struct search inner = *search;
    inner.decoded = true;
    struct slice rest = slice_of_buffer(&pem); /* a certificate may come first */
    for (const char *at; (at = slice_find(rest, "-----BEGIN"));) {
        rest = slice_between(at, slice_end(rest));
        rest = slice_from(rest, scan_private_key(&inner, rest) ?: 1);
    }
    return text.len;
}

/* NAME=VALUE, as a shell or `docker run -e` takes it. */
static size_t scan_assignment(const struct search *search, struct slice text)
{
    size_t len = 0;
    while (len < MIN(text.len, MAX_NAME) && is_word_char(text.data[len]) &&
           !islower((unsigned char)text.data[len]))
        len++;
    if (!len || len == MAX_NAME || len == text.len || text.data[len] != '=')
        return 0;

    char name[MAX_NAME] = {0};
    memcpy(name, text.data, len);
    if (!rules_variable(search->rules, name) &&
        classify_name(search->rules, name).meaning <= NAME_NEUTRAL)
        return 0;

    struct slice value = slice_from(text, len + 1);
    bool quoted = slice_skip(&value, "\"") || slice_skip(&value, "'");
    value.len = slice_span_not(value, quoted ? "\"'\n" : " \t\r\n\"';&|");
    struct search inner = *search;
    inner.in_assignment = true;
    size_t found = *search->found;
    search_named(&inner, name, value, false);
    bool is_key = slice_starts(value, "-----"); /* it may go on past the line */
    return is_key && *search->found == found ? 0 : (size_t)(slice_end(value) - text.data);
}

/* Whether a field that names a server or a login stands near this place, with a ';' between. */
static bool is_in_connection_string(struct slice text, size_t at)
{
    static const char *const fields[] = {
        "server=", "host=", "data source=", "database=", "dsn=", "uid=", "user id="};
    struct slice near =
        slice_from((struct slice){text.data, MIN(text.len, at + NEARBY)}, at - MIN(at, NEARBY));
    for (size_t left = memchr(near.data, ';', near.len) ? near.len : 0; left; left--) {
        for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
            struct slice rest = slice_from(near, near.len - left);
            if (slice_skip(&rest, fields[i]))
                return true;
        }
    }
    return false;
}

/* The "password=VALUE" of a JDBC URL's query, or of a connection string. */
static size_t scan_password_field(const struct search *search, struct slice text, size_t at,
                                  bool in_query)
{
    struct slice value = slice_from(text, at);
    if ((!slice_skip(&value, "password=") && !slice_skip(&value, "pwd=")) ||
        (!in_query && !is_in_connection_string(text, at)))
        return 0;
    bool quoted = !in_query && (slice_skip(&value, "\"") || slice_skip(&value, "'"));
    value.len = slice_span_not(value, quoted ? "\"'\n" : " \t\r\n\"';&");
    if (!is_path(value) && !slice_starts(value, "$"))
        search_report_plain(search, "url-password", value, value);
    return slice_end(value) - (text.data + at);
}

static bool follows_home_option(struct slice text, size_t at)
{
    const size_t len = strlen(HOME_OPTION " ");
    return at >= len && slice_starts(slice_from(text, at - len), HOME_OPTION);
}

/* Searches at the start of one word. Returns how many bytes the search may skip, or 0. */
static size_t scan_word(const struct search *search, struct slice text, size_t at, struct slice url)
{
    struct slice rest = slice_from(text, at);
    struct candidate token;
    if (token_at(search, text, at, &token)) {
        if (!is_placeholder(search->rules, token.random))
            search_report(search, &token);
        return slice_end(token.value) - rest.data;
    }
    if (*rest.data == '-')
        return scan_private_key(search, rest);
    if (*rest.data == 'L' && slice_starts(rest, ENCODED_PEM))
        return scan_encoded_key(search, rest);

    size_t len = *rest.data == 'M' || *rest.data == 'b' ? scan_bare_key(search, rest) : 0;
    bool in_query = at && (text.data[at - 1] == '?' || text.data[at - 1] == '&');
    /*
     * Queries count only in variables and files, which have a budget. In a command line, watched
     * code could use a query to give any data a home of its choice.
     */
    if (!len && in_query && search->budget)
        len = scan_query_field(search, rest, url);
    if (!len && (*rest.data | 0x20) == 'p')
        len = scan_password_field(search, text, at, in_query);
    if (len || in_query || search->in_assignment || follows_home_option(text, at))
        return len;
    return scan_assignment(search, rest);
}

/* The length of the word, escape or other character that the text starts with. */
static size_t step(struct slice text)
{
    const unsigned char *c = (const unsigned char *)text.data;
    if (text.len > 2 && c[0] == '%' && isxdigit(c[1]) && isxdigit(c[2]))
        return 3;
    if (text.len > 1 && c[0] == '\\' && (c[1] == 'n' || c[1] == 'r' || c[1] == 't'))
        return 2;
    if (!is_word_char(text.data[0]))
        return 1;

    size_t len = 1;
    while (len < text.len && (is_word_char(text.data[len]) || c[len] == '-'))
        len++;
    return len;
}

static struct slice scheme_before(struct slice text, size_t end)
{
    size_t start = end;
    while (start && (isalnum((unsigned char)text.data[start - 1]) || text.data[start - 1] == '+'))
        start--;
    return slice_between(text.data + start, text.data + end);
}

void search_text(const struct search *search, struct slice text)
{
    if (search->is_second_pass)
        return;
    struct slice url = {text.data, 0};
    for (size_t at = 0; at < text.len;) {
        struct slice rest = slice_from(text, at);
        size_t len;
        if (*rest.data == ':' && slice_starts(rest, "://")) {
            url = url_extent(slice_from(rest, 3));
            len = 3 + scan_url(search, scheme_before(text, at), slice_from(rest, 3));
        } else {
            url.len = rest.data < slice_end(url) ? url.len : 0;
            len = scan_word(search, text, at, url);
        }
        at += len ? len : step(rest);
    }
}

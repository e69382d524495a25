/* Hides what URLs carry beside their hosts and paths: logins, and the values of queries. */
#include "secrets/redact/secret_names.h"

#define URL_ENDS " \t\r\n\"`<>"
#define QUERY_NAME_CHARS LETTERS DIGITS "_-.[]%"
#define HOST_CHARS LETTERS DIGITS ".-_"
#define LOGIN_MAX 512

static const char *last_at_sign(struct slice text)
{
    return memrchr(text.data, '@', text.len);
}

/* A password may hold a '/', '?' or '#' that nobody escaped. A port before one says it has none. */
static struct slice find_login(struct slice rest)
{
    rest.len = slice_span_not((struct slice){rest.data, MIN(rest.len, LOGIN_MAX)}, " \t\r\n");
    struct slice authority = {rest.data, slice_span_not(rest, "/?#")}, port = authority;
    const char *at = last_at_sign(authority);
    slice_cut(&port, ':');
    bool is_port = slice_has_only((struct slice){port.data, slice_span_not(port, "\"',)")}, DIGITS);
    if (!at && !is_port && !slice_starts(port, "$") && !slice_starts(rest, "["))
        at = memchr(rest.data, '@', rest.len);
    return slice_between(rest.data, at ?: rest.data);
}

/* scheme is all the text up to the "://". */
static void hide_login(struct redaction *redaction, struct slice scheme, struct slice login)
{
    struct slice password = login;
    struct slice user = slice_cut(&password, ':');
    /* A lone name may be a token, but SSH takes none there. */
    bool is_ssh = scheme.len >= 3 && slice_is(slice_from(scheme, scheme.len - 3), "ssh");
    bool is_scripted = is_reference(password) || (!password.len && is_reference(user));
    if (!is_scripted && (password.len || !is_ssh))
        redaction_hide(redaction, login, HIDDEN_SECRET);
}

/* "user:password@host" with no scheme. at is the '@'. */
static void hide_bare_login(struct redaction *redaction, const char *start, const char *at)
{
    struct slice host = slice_between(at + 1, redaction->text + redaction->len);
    host.len = slice_span((struct slice){host.data, MIN(host.len, LOGIN_MAX)}, HOST_CHARS);
    struct slice password = slice_between(start, at);
    struct slice user = slice_cut(&password, ':');
    /* "image:tag@sha256:…" and "npm:package@1.2" are no logins. */
    bool is_version = !host.len || slice_is(host, "sha256") || slice_is(user, "npm") ||
                      slice_is(user, "jsr") || slice_is(user, "mailto");
    if (!is_version && user.len && slice_has_only(user, HOST_CHARS) &&
        !slice_starts(password, "/") && !is_reference(password))
        redaction_hide(redaction, password, HIDDEN_SECRET);
}

/* query follows the '?'. A whole argument goes on to its end, where a script's word would not. */
static const char *hide_query(struct redaction *redaction, struct slice query, bool is_argument)
{
    query.len = slice_span_not(query, is_argument ? "" : URL_ENDS "'");
    const char *end = slice_end(query);
    while (query.len) {
        struct slice value = slice_cut(&query, '&');
        size_t name = slice_span(value, QUERY_NAME_CHARS);
        if (name < value.len && value.data[name] == '=')
            value = slice_from(value, name + 1);
        if (!is_reference(value))
            redaction_hide(redaction, value, HIDDEN_SECRET);
    }
    return end;
}

static bool starts_with_parameter(struct slice text)
{
    size_t name = slice_span(text, QUERY_NAME_CHARS);
    return name && name < text.len && text.data[name] == '=';
}

void hide_url_parts(struct redaction *redaction)
{
    const char *end = redaction->text + redaction->len, *word = redaction->text, *login = word;
    bool is_argument = true, has_scheme = false, has_path = false;
    for (const char *at = word; at < end; at++) {
        struct slice rest = slice_between(at + 1, end);
        if (is_nul_or(*at, URL_ENDS "'")) {
            is_argument = !*at;
            word = login = at + 1;
            has_scheme = has_path = false;
        } else if (*at == ':' && slice_skip(&rest, "//")) {
            struct slice found = find_login(rest);
            hide_login(redaction, slice_between(word, at), found);
            at = slice_end(found) - !found.len;
            has_scheme = true;
        } else if (*at == '?' && (has_scheme || (has_path && starts_with_parameter(rest)))) {
            at = hide_query(redaction, rest, is_argument) - 1;
        } else if (*at == '@' && !has_scheme && at - login < LOGIN_MAX) {
            hide_bare_login(redaction, login, at);
        } else if (*at == '=' && !memchr(login, ':', at - login)) {
            login = at + 1;
        }
        has_path |= *at == '/' || *at == '.';
    }
}

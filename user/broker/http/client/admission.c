#include "broker/http/client/admission.h"

#include <ctype.h>
#include <strings.h>

#include "base/host.h"
#include "base/text.h"

/* How many servers in a row may each decode a path. */
#define DECODINGS 3

static const struct refusal bad_target = {
    400, "bad_request", "The request's target is not a path of printable ASCII characters.", 0};
static const struct refusal dot_segment = {400, "bad_request",
                                           "The request's path has a \".\" or \"..\" segment.", 0};
static const struct refusal ambiguous_path = {
    400, "bad_request",
    "The request's path has a backslash, or a percent escape that is invalid or needless.", 0};
static const struct refusal bad_host = {400, "bad_request", "The request has no valid Host.", 0};
static const struct refusal other_host = {
    421, "host_mismatch", "The request names another host than its connection was made to.", 0};
static const struct refusal repeated_field = {
    400, "bad_request", "The request has two Authorization headers, or two content types.", 0};
static const struct refusal refused_method = {
    405, "bad_request", "The broker takes CONNECT only over HTTP/1.1, in place of your proxy.", 0};
static const struct refusal bad_method = {400, "bad_request",
                                          "The request's method is not in upper case.", 0};

bool admission_split_url(struct http_message *request, bool *tls, const struct refusal **fault)
{
    struct slice url = slice_of(request->target);
    bool is_secure = slice_skip(&url, "https://") || slice_skip(&url, "wss://");
    if (!is_secure && !slice_skip(&url, "http://") && !slice_skip(&url, "ws://"))
        return false;
    *tls = is_secure;

    struct slice authority = slice_take(&url, slice_span_not(url, "/?"));
    _cleanup_free_ char *stated = take_ptr(request->authority);
    message_text_replace(&request->authority, authority);
    uint16_t port, stated_port;
    _cleanup_free_ char *host = admission_split_authority(request->authority, &port);
    _cleanup_free_ char *stated_host =
        stated ? admission_split_authority(stated, &stated_port) : NULL;
    if (!host)
        *fault = &bad_host;
    else if (stated && !text_equal(host, stated_host))
        *fault = &other_host;

    _cleanup_(buffer_free) struct buffer path = {0};
    buffer_format(&path, "%s%s", slice_starts(url, "/") ? "" : "/", url.data);
    message_text_replace(&request->target, slice_of_buffer(&path));
    return true;
}

char *admission_split_authority(const char *authority, uint16_t *port)
{
    if (!authority || authority[strspn(authority, LETTERS DIGITS ".-_:[]")])
        return NULL;
    return host_split(authority, port);
}

/* Tomcat and others drop what follows a ';' before they resolve a segment. */
static bool has_dot_segment(struct slice path)
{
    while (path.len) {
        struct slice segment = slice_cut(&path, '/');
        if (!segment.len || segment.data[0] != '.')
            continue;
        struct slice name = slice_take(&segment, slice_span_not(segment, ";?#\\\t "));
        if (slice_is_any(name, ".|.."))
            return true;
    }
    return false;
}

/*
 * An escape of a letter or a digit hides it from a rule, and no client needs one. Others are
 * needed: npm spells the slash in a scoped package's name as %2F, and GitLab the dot in a file's as
 * %2E.
 */
static bool has_only_needed_escapes(struct slice path)
{
    for (size_t at = 0; at < path.len; at++) {
        if (path.data[at] != '%')
            continue;
        int high = at + 2 < path.len ? hex_digit_value(path.data[at + 1]) : -1;
        int low = high < 0 ? -1 : hex_digit_value(path.data[at + 2]);
        if (low < 0)
            return false;
        int character = high << 4 | low;
        if (!character || isalnum(character) || character == '\\')
            return false;
    }
    return true;
}

static const struct refusal *check_path(struct slice path)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    struct slice text = path;
    for (int decodings = 0;; decodings++) {
        if (has_dot_segment(text))
            return &dot_segment;
        if (decodings == DECODINGS || !memchr(text.data, '%', text.len))
            break;
        _cleanup_(buffer_free) struct buffer encoded = decoded;
        decoded = (struct buffer){0};
        text = slice_percent_decode(text, &decoded);
    }
    bool is_clear = !memchr(path.data, '\\', path.len) && has_only_needed_escapes(path);
    return is_clear ? NULL : &ambiguous_path;
}

const struct refusal *admission_check_target(const char *method, const char *target)
{
    if (!strcmp(target, "*") && !strcmp(method, "OPTIONS"))
        return NULL;
    if (*target != '/')
        return &bad_target;
    for (const unsigned char *at = (const unsigned char *)target; *at; at++) {
        if (*at <= ' ' || *at > '~' || *at == '#')
            return &bad_target;
    }
    return check_path((struct slice){target, strcspn(target, "?")});
}

/* A connection to the caller's loopback has only an address, whatever name the client used. */
static bool take_as_alias(struct route *route, const char *host)
{
    struct address dialled, named;
    if (!address_parse(&dialled, route->host))
        return false;
    if (address_parse(&named, host))
        return address_equal(&dialled, &named);
    if (!address_is_loopback(&dialled) || strcmp(host, "localhost") != 0)
        return false;
    message_text_replace(&route->host, slice_of(host));
    return true;
}

static const struct refusal *check_authority(const char *authority, struct route *route)
{
    if (authority && !strchr(authority, ':') && !strcmp(authority, route->host))
        return NULL;
    uint16_t port;
    _cleanup_free_ char *host = admission_split_authority(authority, &port);
    if (!host)
        return &bad_host;
    bool agrees = (!port || port == route->port) &&
                  (!strcmp(host, route->host) || take_as_alias(route, host));
    return agrees ? NULL : &other_host;
}

static const struct refusal *check_fields(const struct http_fields *fields)
{
    const char *type = NULL;
    array_each(field, fields) {
        if (strcasecmp(field->name, "content-type") != 0)
            continue;
        if (type && strcmp(type, field->value) != 0)
            return &repeated_field;
        type = field->value;
    }
    return fields_count(fields, "authorization") > 1 ? &repeated_field : NULL;
}

/* Some servers take "post" for POST, and a rule would not. */
static const struct refusal *check_method(const char *method)
{
    if (!strcmp(method, "CONNECT"))
        return &refused_method;
    return method[strspn(method, UPPER "-_")] ? &bad_method : NULL;
}

const struct refusal *admission_check(struct exchange *exchange)
{
    const struct http_message *request = &exchange->request;
    return check_method(request->method)
               ?: admission_check_target(request->method, request->target ?: "")
               ?: check_authority(request->authority, &exchange->route)
               ?: check_fields(&request->headers);
}

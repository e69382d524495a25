/* The password of a URL, and the secrets in its query. Its host is their home. */
#include "secrets/discover/heuristics.h"
#include "secrets/discover/lookalikes.h"
#include "secrets/discover/quoting.h"
#include "secrets/discover/search.h"

#define URL_ENDS " \t\r\n\"`<>\\"
/* What follows a quote that closes a string in code. */
#define AFTER_STRING ".,:;%+)]}"
#define HOST_CHARS LETTERS DIGITS ".-_:[]"
#define MAX_FIELD_NAME 64

struct url_authority {
    struct slice user;
    struct slice password;
    struct slice host;
};

/* Stops at the next URL, so that a list of them is read once. */
struct slice url_extent(struct slice text)
{
    size_t len = 0;
    while (len < text.len && !strchr(URL_ENDS, text.data[len]) &&
           !slice_starts(slice_from(text, len), "://"))
        len++;
    return (struct slice){text.data, len};
}

/* Whether the '@' after this text is in a query, or past the quote that closes the URL. */
static bool runs_past_authority(struct slice text)
{
    struct slice query = slice_from(text, slice_span_not(text, "?"));
    struct slice quote = slice_from(text, slice_span_not(text, "'"));
    if (!query.len && !quote.len)
        return false;
    if (slice_has_any(text, "/") || slice_has_any(query, "="))
        return true;
    return quote.len > 1 &&
           (strchr(AFTER_STRING, quote.data[1]) || slice_has_any(slice_from(quote, 1), "'"));
}

/* People leave a '/', '?', '#' or quote in a password unescaped, and many clients accept that. */
static const char *find_at_sign(struct slice url)
{
    size_t len = slice_span_not(url, "/?#'");
    const char *at = memrchr(url.data, '@', len), *colon = memchr(url.data, ':', len);
    if (at || !colon || *url.data == '[')
        return at;

    struct slice port = slice_between(colon + 1, url.data + len);
    if (slice_has_only(port, "0123456789") || *port.data == '$')
        return NULL;
    at = memchr(url.data, '@', url.len);
    return at && !runs_past_authority(slice_between(url.data, at)) ? at : NULL;
}

static bool split_authority(struct slice text, struct url_authority *out)
{
    struct slice url = url_extent(text);
    const char *at = find_at_sign(url);
    if (!at)
        return false;

    out->password = slice_between(url.data, at);
    out->user = slice_cut(&out->password, ':');
    out->host = slice_between(at + 1, slice_end(url));
    out->host.len = slice_span(out->host, HOST_CHARS ",");
    return true;
}

static void report_password(const struct search *search, struct slice raw)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    struct slice value = slice_percent_decode(raw, &decoded);
    size_t found = *search->found;
    search_report_plain(search, "url-password", value, raw);

    /*
     * Both spellings are scanned for: a client sends the password decoded, and a dump of the
     * environment holds it percent-encoded.
     */
    struct candidate written;
    if (value.len < raw.len && found < *search->found &&
        !scan_whole_token(search, value, &written)) {
        written = (struct candidate){rules_kind(search->rules, "url-password"), value, raw, raw};
        search_report(search, &written);
    }
}

/*
 * Whether a URL's user name is a token. That holds only in a client's own file. Elsewhere it may be
 * public, as the key in a Sentry DSN is.
 */
static bool user_is_token(const struct search *search, const struct url_authority *authority)
{
    return search->owner && !kind_names_no_issuer(search->owner) && !authority->password.len &&
           is_scannable(authority->user) && !is_words(authority->user);
}

/* A cluster's URL lists its hosts, with commas between. */
static void set_homes(struct search *search, struct slice hosts)
{
    search->home_count = 0;
    while (hosts.len && search->home_count < MAX_HOMES)
        search_add_home(search, slice_cut(&hosts, ','));
}

size_t scan_url(const struct search *search, struct slice scheme, struct slice after_scheme)
{
    struct url_authority authority;
    if (!split_authority(after_scheme, &authority))
        return 0;

    struct search inner = *search;
    inner.scheme = scheme;
    set_homes(&inner, authority.host);
    if (slice_is(authority.password, "x-oauth-basic") || user_is_token(search, &authority)) {
        report_password(&inner, authority.user);
    } else {
        search_text(&inner, authority.user);
        report_password(&inner, authority.password);
    }
    return authority.host.data - after_scheme.data;
}

static bool is_secret_field(const struct rules *rules, const char *field, struct slice raw)
{
    struct name_class name = classify_name(rules, field);
    if (name_is_listed(rules, LIST_SECRET_PARAMETERS, field))
        name.meaning = NAME_SECRET;
    if (name.meaning <= NAME_NEUTRAL || is_path(raw) || slice_starts(raw, "$"))
        return false;

    _cleanup_(buffer_free) struct buffer decoded = {0};
    struct slice value = slice_percent_decode(raw, &decoded);
    return name_is_any(field, "password|pwd") ||
           (fits_secret_name(name, value) && !is_public(rules, field, value));
}

size_t scan_query_field(const struct search *search, struct slice text, struct slice url)
{
    char field[MAX_FIELD_NAME] = {0};
    size_t len = slice_span((struct slice){text.data, MIN(text.len, sizeof(field) - 1)},
                            LETTERS DIGITS "_-.");
    struct slice value = slice_from(text, len);
    if (!slice_skip(&value, "="))
        return 0;
    memcpy(field, text.data, len);
    value.len = slice_span_not(value, URL_ENDS "'&;#?");
    if (!is_secret_field(search->rules, field, value))
        return 0;

    struct search inner = *search;
    inner.label = search->label ?: field;
    if (url.len) {
        url.len = slice_span_not((struct slice){url.data, MIN(url.len, MAX_HOST_TEXT)}, "/?");
        const char *at = memrchr(url.data, '@', url.len);
        set_homes(&inner, at ? slice_between(at + 1, slice_end(url)) : url);
    }
    report_password(&inner, value);
    return slice_end(value) - text.data;
}

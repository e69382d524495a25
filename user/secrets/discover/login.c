/*
 * Logins that are stored in the form in which they are sent: "Bearer TOKEN", "Basic BASE64" and
 * "user:password".
 */
#include "protocols/randomness.h"
#include "secrets/discover/heuristics.h"
#include "secrets/discover/names.h"
#include "secrets/discover/search.h"

bool split_login(struct slice login, struct slice *user, struct slice *password)
{
    *password = login;
    *user = slice_cut(password, ':');
    return user->len < login.len && slice_span(*user, LETTERS DIGITS "._-@+$\\|") == user->len &&
           !slice_starts(*password, "//") && !slice_has_any(login, " \t\n");
}

/* Some servers take a token as the user's name, with any password or none. */
static bool report_login(const struct search *search, struct slice login, struct slice raw)
{
    if (!memchr(login.data, ':', login.len))
        return false;

    struct slice user = slice_cut(&login, ':');
    if (!is_placeholder(search->rules, login))
        search_report_plain(search, "generic", login, raw);
    else if (looks_random(user.data, user.len))
        search_report_plain(search, "generic", user, raw);
    return true;
}

/* Returns false if the value is neither base64 nor, where is_login is set, "user:password". */
static bool report_encoded(const struct search *search, struct slice value, bool is_login)
{
    _cleanup_(buffer_free) struct buffer decoded = {0};
    if (!slice_decode_base64(value, &decoded) || !slice_is_text(slice_of_buffer(&decoded)))
        return is_login && report_login(search, value, value);

    struct slice text = slice_trim(slice_of_buffer(&decoded));
    if (!is_login || !report_login(search, text, value))
        search_report_plain(search, "generic", text, value);
    return true;
}

static bool report_scheme(const struct search *search, struct slice value, bool is_header)
{
    struct slice credentials = value, scheme = slice_cut(&credentials, ' ');
    credentials = slice_trim(credentials);
    if (!list_has(search->rules, LIST_LOGIN_SCHEMES, scheme) || (!credentials.len && !is_header))
        return false;
    if (is_placeholder(search->rules, credentials) ||
        (slice_is(scheme, "basic") && report_encoded(search, credentials, true)))
        return true;
    if (is_words(credentials) || slice_has_any(credentials, " "))
        return is_header; /* a passphrase may start with such a word */
    search_report_plain(search, "generic", credentials, credentials);
    return true;
}

bool search_login(const struct search *search, const char *name, struct slice value, bool is_secret)
{
    bool is_header = slice_skip(&value, "authorization:");
    if (!is_header && !is_secret)
        return false;
    if (report_scheme(search, slice_trim(value), is_header || name_is_any(name, "authorization")))
        return true;

    /* Docker, npm and Yarn keep a password the way that the Basic scheme sends it. */
    struct slice key = slice_of(name);
    bool is_login = list_has(search->rules, LIST_ENCODED_LOGIN_KEYS, key);
    return (is_login || slice_is(key, "_password")) && !slice_starts(value, "{") &&
           !slice_find(value, "://") && report_encoded(search, value, is_login);
}

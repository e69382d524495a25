/* Values that are secrets because of the variable or key that holds them. */
#include "base/glob.h"
#include "base/text.h"
#include "protocols/randomness.h"
#include "secrets/discover/heuristics.h"
#include "secrets/discover/lookalikes.h"
#include "secrets/discover/reference.h"
#include "secrets/discover/search.h"

/* Under a name such as *_TOKEN, anything shorter is more likely a setting. */
#define MIN_GENERIC_LEN 8

/* What a value's name says about it. */
struct name_hints {
    const char *text; /* the name */
    struct name_class name;
    const struct credential_kind *kind; /* the kind whose "env" has the name, or NULL */
    bool listed;
};

static bool is_generic(const struct credential_kind *kind)
{
    return text_equal(kind->kind, "generic");
}

static bool fits_generic_name(const struct rules *rules, const char *name, struct slice value)
{
    if (value.len < MIN_GENERIC_LEN || is_public(rules, name, value))
        return false;
    if (glob_text("*PASSW*", name) || glob_text("*PASSPHRASE", name))
        return true;
    bool is_number = slice_has_only(value, "0123456789.") && !is_scannable(value);
    return !is_number && !is_words(value);
}

static bool is_secret(const struct search *search, const struct name_hints *hints,
                      struct slice value)
{
    if (is_path(value))
        return false;
    /*
     * Git's http.extraHeader may hold any header. search_login() has already reported one that logs
     * in.
     */
    if (hints->listed)
        return !name_is_any(hints->text, "extraheader");
    if (slice_find(value, "://") || slice_starts(value, "-----BEGIN"))
        return false;
    if (hints->kind)
        return !is_generic(hints->kind) || fits_generic_name(search->rules, hints->text, value);
    if (hints->name.meaning == NAME_PASSWORD)
        return !slice_has_any(value, " \t\n") &&
               fits_generic_name(search->rules, hints->text, value);
    if (hints->name.meaning == NAME_NEUTRAL)
        return search->among_secrets && is_bare_secret(search->rules, value);
    return fits_secret_name(hints->name, value) && !is_public(search->rules, hints->text, value);
}

/*
 * If a user's kind names a variable that a built-in kind has too, the built-in kind stays the
 * owner. The secret then keeps the built-in homes.
 */
static const struct credential_kind *owner_by_name(const struct rules *rules, const char *name,
                                                   const struct credential_kind *kind)
{
    const struct credential_kind *known =
        kind->builtin ? kind : rules_builtin_variable(rules, name);
    return known && !kind_names_no_issuer(known) ? known : kind;
}

static struct name_hints read_hints(const struct search *search, const char *name,
                                    struct slice value, bool listed)
{
    struct name_hints hints = {
        name, {.meaning = NAME_NEUTRAL}, rules_variable(search->rules, name), listed};
    if (hints.kind && is_generic(hints.kind) && is_known_setting(search->rules, name))
        hints.kind = NULL;
    /* PWD is the password to ODBC, and the working directory to a shell. */
    bool is_directory = text_equal(name, "PWD") && (*value.data == '/' || search->in_assignment);
    if (value.len >= MIN_GENERIC_LEN && !is_directory)
        hints.name = classify_name(search->rules, name);
    return hints;
}

/*
 * Returns the password if the value is "user:password", and else the whole value. If the user looks
 * random, the colon may be part of a password.
 */
static struct slice without_user(const struct search *search, const struct name_hints *hints,
                                 struct slice value, bool *is_login)
{
    struct slice user, password;
    bool says_secret = hints->kind || hints->listed || hints->name.meaning > NAME_NEUTRAL;
    bool may_be = search->just_decoded || (hints->name.is_login && !hints->kind && !hints->listed);
    *is_login = may_be && split_login(value, &user, &password) &&
                !is_public(search->rules, hints->text, value) &&
                (says_secret ? fits_generic_name(search->rules, "", password)
                             : is_bare_secret(search->rules, password)) &&
                (search->just_decoded || !looks_random(user.data, user.len));
    return *is_login ? password : value;
}

/* Returns whether it was reported. */
static bool report_whole(const struct search *search, const struct name_hints *hints,
                         struct slice value)
{
    size_t found = *search->found;
    bool is_login;
    value = without_user(search, hints, value, &is_login);
    if (hints->kind && hints->kind->any_shape)
        search_report(
            search, &(struct candidate){rules_kind(search->rules, "generic"), value, value, value});
    else if (is_login || is_secret(search, hints, value))
        search_report_plain(search, "generic", value, value);
    return *search->found > found;
}

/* A shell's "${NAME:-DEFAULT}" holds its default. */
static struct slice default_of(struct slice value)
{
    struct slice rest = value;
    if (!slice_skip(&rest, "${") || value.data[value.len - 1] != '}')
        return value;
    rest = slice_from(rest, slice_span(rest, LETTERS DIGITS "_"));
    bool has_default = slice_skip(&rest, ":-") || slice_skip(&rest, ":=");
    return has_default ? (struct slice){rest.data, rest.len - 1} : value;
}

/* Clients take a proxy's "USER:PASSWORD@HOST" for an http:// URL. */
static bool search_bare_proxy(const struct search *search, const char *name, struct slice value)
{
    size_t found = *search->found;
    if (glob_text("*proxy", name) && !slice_find(value, "://"))
        scan_url(search, slice_of("http"), value);
    return *search->found > found;
}

bool search_named(const struct search *search, const char *name, struct slice value, bool listed)
{
    value = default_of(slice_trim(value));
    if (!value.len)
        return false;

    struct name_hints hints = read_hints(search, name, value, listed);
    const struct credential_kind *kind = hints.kind;
    struct search named = *search;
    named.label = *name ? name : NULL;
    if (kind && (!named.owner || !is_generic(kind)))
        named.owner = owner_by_name(search->rules, name, kind);
    if (kind && !kind->builtin)
        named.declared = kind;

    struct search inner = named;
    inner.alternative_of = (struct slice){0};
    inner.just_decoded = false;
    size_t found = *search->found;
    bool is_certain = kind || listed, says_secret = is_certain || hints.name.meaning > NAME_NEUTRAL;
    bool any_shape = kind && kind->any_shape;
    if (!any_shape && is_secret_reference(search->rules, value)) {
        search_text(&inner, value);
        return false;
    }
    if (search_host_logins(&inner, name, value) || search_bare_proxy(&inner, name, value))
        return false;
    if (!any_shape && search_login(&inner, name, value, says_secret))
        return false;

    enum nested_result nested =
        search_nested(&inner, &(struct named_value){name, value, listed, says_secret});
    if (nested != NESTED_DOCUMENT)
        search_text(&inner, value);

    /*
     * An encoded value is also reported as a whole, since it may hold secrets that were not
     * recognised.
     */
    bool keeps_whole = (nested == NESTED_ENCODING && is_certain) || (nested && any_shape);
    return (*search->found == found || keeps_whole) && report_whole(&named, &hints, value);
}

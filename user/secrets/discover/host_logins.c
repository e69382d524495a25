/* Deno's, Bundler's and Docker's variables that hold the logins of hosts. */
#include "base/glob.h"
#include "base/text.h"
#include "secrets/discover/heuristics.h"
#include "secrets/discover/search.h"

/* A login is "user:password", or a token alone. Some hosts take the token as the user. */
static void report_login(const struct search *search, struct slice login)
{
    struct slice password = login, user = slice_cut(&password, ':');
    bool user_is_token = !password.len || slice_is(password, "x-oauth-basic");
    struct slice secret = user_is_token ? user : password;
    search_report_plain(search, "url-password", secret, secret);
}

/* "LOGIN@HOST;LOGIN@HOST". Deno sends a login to the subdomains of its host too. */
static void search_deno(const struct search *search, struct slice list)
{
    while (list.len) {
        struct slice item = slice_trim(slice_cut(&list, ';'));
        const char *at = memrchr(item.data, '@', item.len);
        struct search inner = *search;
        inner.home_count = 0;
        inner.with_subdomains = true;
        if (at)
            search_add_home(&inner, slice_between(at + 1, slice_end(item)));
        report_login(&inner, at ? slice_between(item.data, at) : item);
    }
}

/* Bundler spells a host's dots as "__", and so the dots in settings such as "build.NAME". */
static bool is_bundler_login(const char *name, struct slice value)
{
    static const char *const settings[] = {"BUNDLE_BUILD__*", "BUNDLE_LOCAL__*", "BUNDLE_MIRROR__*",
                                           "BUNDLE_PATH__*"};
    if (!text_starts_with(name, "BUNDLE_") || (!strstr(name, "__") && !strstr(name, "://")))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
        if (glob_text(settings[i], name))
            return false;
    }
    if (slice_has_any(value, " \t") || slice_find(value, "://"))
        return false;
    return slice_find(value, ":") || (is_scannable(value) && !is_words(value));
}

/*
 * DOCKER_AUTH_CONFIG holds Docker's config.json. Its secrets get the kind "docker", so that a
 * Docker Hub password has all of the Hub's hosts as homes.
 */
static void search_docker(const struct search *search, const char *name, struct slice value)
{
    struct search inner = *search;
    inner.owner = rules_kind(search->rules, "docker");
    search_nested(&inner, &(struct named_value){name, value, false, true});
}

bool search_host_logins(const struct search *search, const char *name, struct slice value)
{
    size_t found = *search->found;
    if (text_equal(name, "DENO_AUTH_TOKENS"))
        search_deno(search, value);
    else if (text_equal(name, "DOCKER_AUTH_CONFIG"))
        search_docker(search, name, value);
    else if (is_bundler_login(name, value))
        report_login(search, value);
    return *search->found > found;
}

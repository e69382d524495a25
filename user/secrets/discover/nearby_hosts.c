/* The hosts that a parsed file names beside its secrets, which are their homes. */
#include <ctype.h>

#include "base/glob.h"
#include "secrets/discover/formats.h"
#include "secrets/discover/names.h"

static bool names_a_host(const struct rules *rules, const cJSON *member)
{
    /* 0.0.0.0 is an address to listen on. */
    if (!cJSON_IsString(member) || slice_starts(slice_of(member->valuestring), "0.0.0.0"))
        return false;
    return name_is_listed(rules, LIST_HOST_KEYS, member->string) ||
           (name_is_listed(rules, LIST_LIKELY_HOST_KEYS, member->string) &&
            strpbrk(member->valuestring, ".:"));
}

const char *add_homes_beside(struct search *search, const cJSON *object)
{
    const char *login_host = NULL;
    size_t inherited = search->home_count;
    for (const cJSON *member = object->child; member; member = member->next) {
        if (cJSON_IsString(member) &&
            name_is_listed(search->rules, LIST_OAUTH_HOST_KEYS, member->string))
            login_host = member->valuestring;
        if (!names_a_host(search->rules, member))
            continue;
        if (inherited)
            search->home_count = inherited = 0; /* the nearest hosts win */
        search_add_home(search, slice_of(member->valuestring));
    }
    return login_host;
}

bool lists_tokens_by_host(const struct rules *rules, const cJSON *object)
{
    return name_is_listed(rules, LIST_TOKEN_TABLES, object->string);
}

/* BUNDLE_HTTPS://A__TEST/ is a variable's name, and spells its host in a way of its own. */
static bool is_url(const char *key)
{
    const char *end = strstr(key, "://");
    return end && !memchr(key, '_', end - key);
}

static bool key_is_host(const struct rules *rules, const cJSON *parent, const cJSON *member,
                        const char *key)
{
    bool has_dot = strchr(key, '.') && isalnum((unsigned char)*key);
    if (cJSON_IsString(member))
        return is_url(key) || (has_dot && lists_tokens_by_host(rules, parent));
    return has_dot || strstr(key, "//") ||
           (name_is_listed(rules, LIST_HOST_TABLES, parent->string) && *key &&
            classify_name(rules, key).meaning <= NAME_NEUTRAL);
}

void add_homes_of_member(struct search *search, const cJSON *parent, const cJSON *member,
                         const char *login_host)
{
    const char *key = member->string ?: "";
    if (key_is_host(search->rules, parent, member, key)) {
        search->home_count = 0;
        search_add_home(search, slice_of(key));
    }
    if (login_host && (glob_text("*refresh*", key) || glob_text("*secret", key)))
        search_add_home(search, slice_of(login_host));
}

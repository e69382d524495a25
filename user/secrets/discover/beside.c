/* The hosts that a parsed file names beside its secrets, which are their homes. */
#include <ctype.h>

#include "base/glob.h"
#include "secrets/discover/formats.h"
#include "secrets/discover/names.h"

/* The members that name the host for the secrets beside and below them. */
#define HOST_KEYS                                                                         \
    "host|hostname|machine|server|url|registry|repository|endpointurl|npmregistryserver|" \
    "serverurl|remotehost|ansiblehost"
/* These may hold other things too, so their value must look like a host. */
#define LIKELY_HOST_KEYS                                                                    \
    "uri|endpoint|address|serveraddress|baseurl|baseuri|httpurl|apibase|apibaseurl|apiurl|" \
    "apihost|apiendpoint|authurl|accountendpoint|blobendpoint|fileendpoint|queueendpoint|"  \
    "tableendpoint"
/* Where OAuth's client secret and refresh token go. Its access token goes elsewhere. */
#define LOGIN_HOST_KEYS "tokenuri|tokenurl|tokenendpoint"
/* The members whose keys are hosts, even those without a dot. */
#define HOST_LISTS "auths|credentials|hosts|npmregistries"
/* Composer's members that give a token for each host. */
#define TOKEN_LISTS "githuboauth|gitlaboauth|gitlabtoken|bearer"

static bool names_a_host(const cJSON *member)
{
    if (!cJSON_IsString(member) || slice_starts(slice_of(member->valuestring), "0.0.0.0"))
        return false;
    return name_is_any(member->string, HOST_KEYS) ||
           (name_is_any(member->string, LIKELY_HOST_KEYS) && strpbrk(member->valuestring, ".:"));
}

const char *add_homes_beside(struct search *search, const cJSON *object)
{
    const char *login_host = NULL;
    size_t inherited = search->home_count;
    for (const cJSON *member = object->child; member; member = member->next) {
        if (cJSON_IsString(member) && name_is_any(member->string, LOGIN_HOST_KEYS))
            login_host = member->valuestring;
        if (!names_a_host(member))
            continue;
        if (inherited)
            search->home_count = inherited = 0; /* the nearest hosts win */
        search_add_home(search, slice_of(member->valuestring));
    }
    return login_host;
}

bool lists_tokens_by_host(const cJSON *object)
{
    return name_is_any(object->string, TOKEN_LISTS);
}

/* BUNDLE_HTTPS://A__TEST/ is a variable's name, and spells its host in a way of its own. */
static bool is_url(const char *key)
{
    const char *end = strstr(key, "://");
    return end && !memchr(key, '_', end - key);
}

static bool key_is_host(const cJSON *parent, const cJSON *member, const char *key)
{
    bool has_dot = strchr(key, '.') && isalnum((unsigned char)*key);
    if (cJSON_IsString(member))
        return is_url(key) || (has_dot && lists_tokens_by_host(parent));
    return has_dot || strstr(key, "//") ||
           (name_is_any(parent->string, HOST_LISTS) && *key &&
            name_read(key).meaning <= NAME_NEUTRAL);
}

void add_homes_of_member(struct search *search, const cJSON *parent, const cJSON *member,
                         const char *login_host)
{
    const char *key = member->string ?: "";
    if (key_is_host(parent, member, key)) {
        search->home_count = 0;
        search_add_home(search, slice_of(key));
    }
    if (login_host && (glob_text("*refresh*", key) || glob_text("*secret", key)))
        search_add_home(search, slice_of(login_host));
}

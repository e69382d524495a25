#include "audit/claims.h"

#include "base/glob.h"
#include "secrets/discover/jwt.h"

#define MAX_WORDS 32

/* No standard has a claim for a network, or for the id of a session. These names are in use. */
static const char *const network_claims[] = {
    "cidr", "cidrs", "ip", "ips", "client_ip", "allowed_ips", "source_ip", "bound_cidrs", NULL};
static const char *const id_claims[] = {"jti",        "sid",    "uti",    "session_id",
                                        "sandbox_id", "job_id", "run_id", NULL};
static const char *const scope_claims[] = {"scope", "scopes", "scp",         "role",
                                           "roles", "groups", "permissions", NULL};

/* Takes a list, or one string with spaces between its words. */
static void add_words(struct strings *words, const cJSON *claim)
{
    for (const cJSON *item = cJSON_IsArray(claim) ? claim->child : NULL; item; item = item->next)
        add_words(words, item);

    _cleanup_free_ char *text = xstrdup(cJSON_GetStringValue(claim));
    for (char *rest = text; rest && words->count < MAX_WORDS;) {
        const char *word = strsep(&rest, " ");
        if (*word)
            strings_add(words, word);
    }
}

static bool is_bound_to_network(const cJSON *json)
{
    _cleanup_(strings_free) struct strings networks = {0};
    for (const char *const *name = network_claims; *name; name++)
        add_words(&networks, json_get(json, *name));

    array_each(network, &networks) {
        if (glob_text("*/0", *network) || strchr(*network, '*'))
            return false;
    }
    return networks.count > 0;
}

struct claims claims_read(const cJSON *json)
{
    struct claims claims = {
        .expires = jwt_time(json, "exp"),
        .issued = jwt_time(json, "iat") ?: jwt_time(json, "nbf"),
    };
    const cJSON *confirmation = json_get(json, "cnf"); /* RFC 7800 */
    if (confirmation && confirmation->child)
        claims.binding = "a key";
    else if (is_bound_to_network(json))
        claims.binding = "a network";

    for (const char *const *name = id_claims; *name && !claims.id_claim; name++)
        claims.id_claim = json_get(json, *name) ? *name : NULL;
    for (const char *const *name = scope_claims; *name; name++)
        add_words(&claims.scopes, json_get(json, *name));
    add_words(&claims.audiences, json_get(json, "aud"));
    return claims;
}

void claims_free(struct claims *claims)
{
    strings_free(&claims->audiences);
    strings_free(&claims->scopes);
}

const char *claims_overbroad(const struct claims *claims)
{
    static const char *const overbroad[] = {"*admin*", "all",   "*:all",          "*.all",
                                            "root",    "owner", "system:masters", "service_role"};
    array_each(scope, &claims->scopes) {
        for (size_t i = 0; i < ARRAY_SIZE(overbroad); i++) {
            if (strchr(*scope, '*') || glob_text(overbroad[i], *scope))
                return *scope;
        }
    }
    array_each(audience, &claims->audiences) {
        if (strchr(*audience, '*'))
            return *audience;
    }
    return NULL;
}

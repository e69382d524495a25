#include "broker/grants/reach.h"

#include "base/text.h"
#include "broker/grants/fit.h"

/* A pattern's own text serves as a sample of the names that it matches. */
static const char *sample_of(const struct host_pattern *pattern, char text[ADDRESS_TEXT_MAX])
{
    return pattern->name ?: address_format(&pattern->network, text);
}

/* Whether all that the narrow pattern matches is matched by the wide one, apart from ports. */
static bool contains(const struct host_pattern *wide, const struct host_pattern *narrow)
{
    char text[ADDRESS_TEXT_MAX];
    struct host_pattern copy = *wide;
    return wide->bits <= narrow->bits &&
           hosts_match(&(struct hosts){&copy, 1, 0}, sample_of(narrow, text), NULL, wide->port);
}

/* What two patterns both match. The result borrows its name. */
static bool intersect(const struct host_pattern *a, const struct host_pattern *b,
                      struct host_pattern *both)
{
    if (a->port && b->port && a->port != b->port)
        return false;
    if (contains(a, b))
        *both = *b;
    else if (contains(b, a))
        *both = *a;
    else
        return false;
    both->port = a->port ?: b->port;
    return true;
}

static bool overlaps(const struct hosts *some, const struct hosts *others)
{
    array_each(one, some) {
        array_each(other, others) {
            if (intersect(one, other, &(struct host_pattern){0}))
                return true;
        }
    }
    return false;
}

void grants_name_credential(const struct rules *rules, const struct folders *folders,
                            const struct strings *origins, struct brokered *credential)
{
    array_each(grant, &rules->grants) {
        array_each(name, &grant->credentials) {
            array_each(origin, origins) {
                if (grant_name_fits(*name, credential->kind, *origin, folders))
                    strings_add_once(&credential->granted_as, *name);
            }
        }
    }
}

bool grant_names_source(const struct rules *rules, const struct grant *grant,
                        const struct credential_source *source)
{
    const struct credential_kind *by_name = rules_variable(rules, source->variable);
    const char *usual = source->method == METHOD_GITHUB_APP ? "github"
                        : by_name                           ? by_name->kind
                                                            : "generic";
    _cleanup_free_ char *origin = xformat("env:%s", source->variable);
    array_each(name, &grant->credentials) {
        if (grant_name_fits(*name, source->kind ?: usual, origin, &(struct folders){0}))
            return true;
    }
    return false;
}

/* An AWS session token opens nothing without its key's signature, so it goes where a key may. */
static void share_names_of_keys(const struct keyring *all, struct brokered *token)
{
    array_each(key, &all->credentials) {
        for (size_t i = 0; text_equal((*key)->kind, "aws") && i < (*key)->granted_as.count; i++)
            strings_add_once(&token->granted_as, (*key)->granted_as.items[i]);
    }
}

/*
 * A kind or a file can have several credentials. If one of them is at home at the host, the name
 * means that one, and the token for another server must not be sent there.
 */
static bool gives_home(const char *name, const char *host, const struct keyring *all,
                       const struct brokered *credential)
{
    _cleanup_(hosts_free) struct hosts wanted = {0};
    hosts_add(&wanted, host);
    /* Such a URL is how the user consents to a credential over plain HTTP. */
    if (text_starts_with(host, "http://") && overlaps(&wanted, &credential->home_patterns))
        return true;
    array_each(other, &all->credentials) {
        /* These patterns were parsed before any grant added a home. */
        if (strings_contain(&(*other)->granted_as, name) &&
            overlaps(&wanted, &(*other)->home_patterns))
            return false;
    }
    return true;
}

static void add_homes_of(const struct grant *grant, const struct keyring *all,
                         struct brokered *credential)
{
    array_each(name, &grant->credentials) {
        array_each(host, &grant->host_texts) {
            if (strings_contain(&credential->granted_as, *name) &&
                gives_home(*name, *host, all, credential))
                strings_add_once(&credential->homes, *host);
        }
    }
}

static bool is_granted_at(const struct rules *rules, const struct strings *grant_names_held,
                          const struct host_pattern *host, const struct brokered *credential)
{
    char text[ADDRESS_TEXT_MAX];
    struct grant_list grants = {0};
    grants_of_host(rules, sample_of(host, text), host->port, &grants);
    bool is_granted = !grants.count;
    array_each(grant, &grants)
        is_granted |= grant_is_held(*grant, grant_names_held) && grant_names(*grant, credential);
    array_free(&grants);
    return is_granted;
}

bool grants_reach_any(const struct rules *rules, const struct strings *names,
                      const struct hosts *reached, const struct brokered *credential)
{
    array_each(host, reached) {
        if (is_granted_at(rules, names, host, credential))
            return true;
    }
    return false;
}

void grants_keep_reached_homes(const struct hosts *reached, struct brokered *credential)
{
    for (size_t i = credential->homes.count; i--;) {
        _cleanup_(hosts_free) struct hosts home = {0};
        hosts_add(&home, credential->homes.items[i]);
        hosts_add_loopback_aliases(&home);
        if (overlaps(&home, reached))
            continue;
        free(credential->homes.items[i]);
        array_remove(&credential->homes, i);
    }
}

void grants_find_reach(const struct rules *rules, bool learns, const struct keyring *all,
                       struct brokered *credential, struct strings *reached)
{
    if (text_equal(credential->kind, "aws-session"))
        share_names_of_keys(all, credential);
    array_each(grant, &rules->grants)
        add_homes_of(grant, all, credential);

    _cleanup_(hosts_free) struct hosts homes = {0};
    array_each(home, &credential->homes)
        hosts_add(&homes, *home);
    const struct hosts *allow = learns && !rules->allow.count ? &homes : &rules->allow;
    if (allow != &homes)
        hosts_add_loopback_aliases(&homes);
    array_each(allowed, allow) {
        array_each(home, &homes) {
            struct host_pattern both;
            if (!intersect(allowed, home, &both) || !is_granted_at(rules, NULL, &both, credential))
                continue;
            _cleanup_free_ char *text = host_pattern_format(&both);
            strings_add_once(reached, text);
        }
    }
}

#include "broker/grants/reach.h"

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

static void parse_homes(const struct brokered *credential, struct hosts *homes)
{
    array_each(home, &credential->homes)
        hosts_add(homes, *home);
    hosts_add_loopback_aliases(homes);
}

static bool names(const struct grant *grant, const struct brokered *credential,
                  const struct folders *folders)
{
    return grant_names(grant, credential->kind, credential->origin, folders);
}

/*
 * A kind or a file can have several credentials. If one of them is at home at the host, the grant
 * means that one, and the token for another server must not be sent there.
 */
static bool is_taken(const struct grant *grant, const char *host, const struct keyring *all,
                     const struct folders *folders)
{
    _cleanup_(hosts_free) struct hosts wanted = {0};
    hosts_add(&wanted, host);
    array_each(other, &all->credentials) {
        _cleanup_(hosts_free) struct hosts homes = {0};
        parse_homes(*other, &homes);
        if (names(grant, *other, folders) && overlaps(&wanted, &homes))
            return true;
    }
    return false;
}

void grants_find_reach(const struct rules *rules, const struct keyring *all,
                       struct brokered *credential, struct strings *reached)
{
    const struct folders *folders = &(struct folders){0};
    array_each(grant, &rules->grants) {
        array_each(host, &grant->host_texts) {
            if (names(grant, credential, folders) && !is_taken(grant, *host, all, folders))
                strings_add_once(&credential->homes, *host);
        }
    }
    _cleanup_(hosts_free) struct hosts homes = {0};
    parse_homes(credential, &homes);
    array_each(allowed, &rules->allow) {
        array_each(home, &homes) {
            struct host_pattern both;
            char text[ADDRESS_TEXT_MAX];
            if (!intersect(allowed, home, &both))
                continue;
            struct grant_list grants = {0};
            grants_of_host(rules, sample_of(&both, text), both.port, &grants);
            bool is_granted = !grants.count;
            array_each(grant, &grants)
                is_granted |= names(*grant, credential, folders);
            array_free(&grants);
            _cleanup_(buffer_free) struct buffer endpoint = {0};
            format_endpoint(&endpoint, sample_of(&both, text), both.port);
            if (is_granted)
                strings_add_once(reached, buffer_text(&endpoint));
        }
    }
}

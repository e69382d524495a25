#include "engine/destinations/destination.h"

#include "base/text.h"
#include "engine/common/hash.h"
#include "engine/destinations/dns_query.h"

static const char *unless_address(const char *host)
{
    struct address address;
    return host && *host && !address_parse(&address, host) ? host : NULL;
}

static const char *find_name(const struct destination *to, const char *name)
{
    for (size_t i = 0; name && i < to->name_count; i++) {
        if (text_equal(to->names[i], name))
            return to->names[i];
    }
    return NULL;
}

static bool address_is_among(const struct destination *to, const struct hosts *hosts)
{
    const struct send_fact *send = to->send;
    return address_is_set(&send->address) && hosts_match(hosts, NULL, &send->address, send->port);
}

static bool name_is_among(const struct destination *to, const struct hosts *hosts)
{
    for (size_t i = 0; i < to->synonym_count; i++) {
        if (hosts_match(hosts, to->synonyms[i], NULL, to->send->port))
            return true;
    }
    if (to->chosen)
        return hosts_match(hosts, to->chosen, NULL, to->send->port);
    for (size_t i = 0; i < to->name_count; i++) {
        if (hosts_match(hosts, to->names[i], NULL, to->send->port))
            return true;
    }
    return false;
}

/* SOCKS 4 and 5 clients look the name up themselves, and give the proxy its address. */
static void find_target(struct destination *to, const struct resolved_names *resolved)
{
    to->target = to->send->target;
    if (!to->target || !resolved)
        return;
    if (unless_address(to->target)) {
        const struct address *known = resolved_address(resolved, to->target);
        to->target_address = known ? *known : (struct address){0};
        return;
    }
    const struct strings *names = address_parse(&to->target_address, to->target)
                                      ? resolved_names_of(resolved, &to->target_address)
                                      : NULL;
    const char *claim = to->claims[0] ?: to->claims[1];
    if (names && names->count)
        to->target =
            claim && strings_contain(names, claim) ? claim : names->items[names->count - 1];
}

static bool is_configured_proxy(const struct destination *to, const struct resolved_names *resolved)
{
    return resolved &&
           (address_is_among(to, &resolved->proxies) || name_is_among(to, &resolved->proxies));
}

static void choose_name(struct destination *to, const struct resolved_names *resolved)
{
    to->chosen = find_name(to, to->claims[0]) ?: find_name(to, to->claims[1]);
    for (size_t i = 0; resolved && i < to->name_count; i++) {
        if (to->chosen && to->chosen != to->names[i])
            continue;
        const struct strings *forms = resolved_synonyms(resolved, &to->send->address, to->names[i]);
        for (size_t n = 0; forms && n < forms->count && to->synonym_count < MAX_SYNONYMS; n++)
            to->synonyms[to->synonym_count++] = forms->items[n];
    }
}

void destination_init(struct destination *to, const struct resolved_names *resolved,
                      const struct send_fact *send)
{
    *to = (struct destination){.send = send};
    if (send->exit != EXIT_NETWORK)
        return;

    const struct strings *names =
        resolved && !send->brokered ? resolved_names_of(resolved, &send->address) : NULL;
    for (size_t i = names ? names->count : 0; i-- > 0;)
        to->names[to->name_count++] = names->items[i];
    if (address_is_loopback(&send->address))
        to->names[to->name_count++] = "localhost";

    to->claims[0] = unless_address(send->host);
    /* The broker resolves the name and dials it itself, whatever else the client claims. */
    if (send->brokered) {
        if (to->claims[0])
            to->chosen = to->names[to->name_count++] = to->claims[0];
        return;
    }
    to->claims[1] = unless_address(send->sni);
    to->via_container_engine = send->container_api && (send->transport == TRANSPORT_UNIX ||
                                                       is_configured_proxy(to, resolved));
    if (to->via_container_engine)
        to->claims[0] = to->claims[1] = NULL;
    find_target(to, resolved);

    const char *claim = to->claims[0] ?: to->claims[1];
    to->presumed = send->lookup_missed && claim && !to->name_count && !to->target;
    if (to->presumed)
        to->names[to->name_count++] = claim;
    if (!to->target)
        choose_name(to, resolved);
    else
        to->relayed = to->via_container_engine || is_configured_proxy(to, resolved);
}

struct destination destination_peer(const struct destination *to)
{
    struct destination peer = *to;
    if (to->target) {
        peer.target = peer.claims[0] = peer.claims[1] = NULL;
        peer.relayed = false;
    }
    return peer;
}

static bool is_form_of_chosen(const struct destination *to, const char *name)
{
    for (size_t i = 0; to->chosen && i < to->synonym_count; i++) {
        if (text_equal(to->synonyms[i], name))
            return true;
    }
    return text_equal(to->chosen, name);
}

/*
 * One address can serve many sites. A request whose Host or SNI names some other site is not for
 * these hosts, even if the address is theirs.
 */
static bool claims_are_among(const struct destination *to, const struct hosts *hosts)
{
    for (size_t i = 0; i < ARRAY_SIZE(to->claims); i++) {
        const char *claim = to->claims[i];
        if (claim && !hosts_match(hosts, claim, NULL, destination_port(to)) &&
            !(is_form_of_chosen(to, claim) && name_is_among(to, hosts)))
            return false;
    }
    return true;
}

/* A DNS query has no destination port yet, so it fits a pattern with any port. */
static bool query_is_among(const struct send_fact *query, const struct hosts *hosts)
{
    array_each(pattern, hosts) {
        struct hosts one = {pattern, 1, 0};
        if (pattern->name && (hosts_match(&one, query->question, NULL, pattern->port) ||
                              hosts_match(&one, query->asked, NULL, pattern->port)))
            return true;
    }
    return false;
}

bool destination_target_is_among(const struct destination *to, const struct hosts *hosts)
{
    return hosts_match(hosts, to->target, NULL, to->send->target_port) ||
           hosts_match(hosts, to->send->target, NULL, to->send->target_port);
}

bool destination_is_among(const struct destination *to, const struct hosts *hosts)
{
    if (!hosts->count)
        return false;
    if (to->send->exit == EXIT_DNS)
        return query_is_among(to->send, hosts);
    if (to->target && !destination_target_is_among(to, hosts))
        return false;
    if (to->relayed)
        return claims_are_among(to, hosts);
    return address_is_among(to, hosts) || (name_is_among(to, hosts) && claims_are_among(to, hosts));
}

bool destination_aims_at(const struct destination *to, const struct hosts *hosts)
{
    if (to->send->exit == EXIT_DNS)
        return query_is_among(to->send, hosts);
    if (to->target)
        return hosts_match(hosts, to->target,
                           address_is_set(&to->target_address) ? &to->target_address : NULL,
                           to->send->target_port);
    return address_is_among(to, hosts) || name_is_among(to, hosts);
}

const char *destination_name(const struct destination *to)
{
    if (to->send->exit == EXIT_DNS)
        return to->send->question;
    return to->target ?: to->chosen ?: to->names[0];
}

uint16_t destination_port(const struct destination *to)
{
    return to->target ? to->send->target_port : to->send->port;
}

/*
 * The queries of one DNS tunnel differ in their first labels, so only the domain counts. A server's
 * client has a new port for each connection, so only its address counts.
 */
uint64_t destination_key(const struct destination *to)
{
    const struct send_fact *send = to->send;
    switch (send->exit) {
    case EXIT_STDOUT:
        return EXIT_STDOUT;
    case EXIT_DNS:
        return hash_text(EXIT_DNS, query_domain(send));
    case EXIT_RESPONSE:
        return hash_bytes((uint64_t)send->local_port << 8 | EXIT_RESPONSE, KEY(send->address));
    case EXIT_NETWORK:
        break;
    }
    uint64_t key = hash_bytes((uint64_t)destination_port(to) << 8, KEY(send->address));
    if (address_is_set(&send->client))
        key = hash_bytes(key, KEY(send->client));
    return hash_text(key, send->socket_path ?: to->target ?: to->chosen);
}

#include "broker/net/policy.h"

#include "base/text.h"
#include "broker/grants/fit.h"
#include "broker/net/addresses.h"
#include "broker/net/hosts_file.h"

/* The widest private networks are 10.0.0.0/8 and fc00::/7. */
#define NARROW_V4_BITS (96 + 8)
#define NARROW_V6_BITS 7

enum address_scope {
    SCOPE_PUBLIC,
    SCOPE_PRIVATE,
    SCOPE_MACHINE, /* this machine, its link, or its cloud's metadata service */
};

static const char *const localhost_spellings[] = {"localhost", "127.0.0.1", "::1"};

/* These hold whatever the rules say. An IPv4 prefix counts within the 128 bits. */
static const struct {
    const char *network;
    unsigned bits;
} machine_networks[] = {
    {"0.0.0.0", 96 + 8},
    {"127.0.0.0", 96 + 8},
    {"169.254.0.0", 96 + 16},
    {"224.0.0.0", 96 + 4},
    {"::", 96},
    {"fe80::", 10},
    {"ff00::", 8},
};

static bool is_localhost(const char *host)
{
    for (size_t i = 0; i < ARRAY_SIZE(localhost_spellings); i++) {
        if (text_equal(host, localhost_spellings[i]))
            return true;
    }
    return false;
}

bool host_is_same(const char *one, const char *other)
{
    struct address first, second;
    if (address_parse(&first, one) && address_parse(&second, other) &&
        address_equal(&first, &second))
        return true;
    return text_equal(one, other) || (is_localhost(one) && is_localhost(other));
}

/* A hosts file has such names as "ip6-localhost" and the machine's own. */
static bool is_listed_as_loopback(const char *name)
{
    struct address_list listed = {0};
    hosts_file_find(name, &listed);
    for (size_t i = 0; i < listed.count; i++) {
        if (address_is_loopback(&listed.items[i]))
            return true;
    }
    return false;
}

static bool pattern_allows(struct host_pattern *pattern, const char *host, uint16_t port)
{
    struct hosts alone = {.items = pattern, .count = 1};
    port = port == PORT_ANY ? pattern->port : port;
    /* A wide pattern, such as "*" or 0.0.0.0/0, is not meant to open this machine's services. */
    if (pattern->name && !strpbrk(pattern->name, LOWER DIGITS) && is_listed_as_loopback(host))
        return false;
    if (!host_is_loopback(host))
        return hosts_match(&alone, host, NULL, port);
    if (pattern->name ? !host_is_loopback(pattern->name) : !address_is_loopback(&pattern->network))
        return false;

    bool allowed = hosts_match(&alone, host, NULL, port);
    for (size_t i = 0; !allowed && is_localhost(host) && i < ARRAY_SIZE(localhost_spellings); i++)
        allowed = hosts_match(&alone, localhost_spellings[i], NULL, port);
    return allowed;
}

bool hosts_allow(const struct hosts *allowed, const char *host, uint16_t port)
{
    array_each(pattern, allowed) {
        if (pattern_allows(pattern, host, port))
            return true;
    }
    return false;
}

static enum address_scope scope_of(const struct rules *rules, struct address address)
{
    /* A NAT64 router passes these on to the IPv4 address that they end with. */
    struct address translated = address_constant("64:ff9b::");
    if (address_in_network(&address, &translated, 96))
        address = address_from_v4(address_v4_bytes(&address));

    for (size_t i = 0; i < ARRAY_SIZE(machine_networks); i++) {
        struct address network = address_constant(machine_networks[i].network);
        if (address_in_network(&address, &network, machine_networks[i].bits))
            return SCOPE_MACHINE;
    }
    if (hosts_match(rules_group(rules, "metadata"), NULL, &address, PORT_ANY))
        return SCOPE_MACHINE;
    return hosts_match(rules_group(rules, "internal"), NULL, &address, PORT_ANY) ? SCOPE_PRIVATE
                                                                                 : SCOPE_PUBLIC;
}

static bool name_is_internal(const struct rules *rules, const char *name)
{
    return !strchr(name, '.') || hosts_match(rules_group(rules, "internal"), name, NULL, PORT_ANY);
}

static bool is_public(const struct rules *rules, const char *host)
{
    struct address address;
    if (address_parse(&address, host))
        return scope_of(rules, address) == SCOPE_PUBLIC;

    struct address_list listed = {0};
    hosts_file_find(host, &listed);
    for (size_t i = 0; i < listed.count; i++) {
        if (scope_of(rules, listed.items[i]) != SCOPE_PUBLIC)
            return false;
    }
    return !host_is_loopback(host) && !name_is_internal(rules, host);
}

static bool allows_address(const struct rules *rules, const struct address *address, uint16_t port)
{
    char text[ADDRESS_TEXT_MAX];
    return hosts_allow(&rules->allow, address_format(address, text), port);
}

static bool has_grants(const struct rules *rules, const struct address *address, uint16_t port)
{
    char text[ADDRESS_TEXT_MAX];
    array_each(grant, &rules->grants) {
        if (hosts_allow(&grant->hosts, address_format(address, text), port))
            return true;
    }
    return false;
}

/*
 * The hosts file is the user's own, so a name there is another spelling of its addresses. Grants
 * know a host by one spelling, and another must not be a way round them.
 */
static bool allows_listed_name(const struct rules *rules, const char *name, uint16_t port)
{
    struct address_list listed = {0};
    bool allowed = hosts_file_find(name, &listed);
    for (size_t i = 0; allowed && i < listed.count; i++)
        allowed = allows_address(rules, &listed.items[i], port) &&
                  (port == PORT_ANY || !has_grants(rules, &listed.items[i], port));
    return allowed;
}

/* A network as wide as 0.0.0.0/0 holds internal addresses, but does not name them. */
static bool names_address(const struct rules *rules, const struct address *address, uint16_t port)
{
    char text[ADDRESS_TEXT_MAX];
    enum address_scope scope = scope_of(rules, *address);
    unsigned narrow = address_is_v4(address) ? NARROW_V4_BITS : NARROW_V6_BITS;
    array_each(pattern, &rules->allow) {
        bool is_specific =
            pattern->name ? host_is_loopback(pattern->name)
                          : pattern->bits >= narrow && scope_of(rules, pattern->network) == scope;
        if (is_specific && pattern_allows(pattern, address_format(address, text), port))
            return true;
    }
    return scope == SCOPE_PUBLIC;
}

static bool allows_leased_host(const struct broker_session *session, const char *host,
                               uint16_t port)
{
    const struct rules *rules = session->rules;
    struct address address;
    return hosts_allow(&rules->allow, host, port) && grants_open_host(session, host, port) &&
           (!address_parse(&address, host) || names_address(rules, &address, port));
}

bool policy_allows_host(const struct broker_session *session, const char *host, uint16_t port)
{
    const struct rules *rules = session->rules;
    if (!host_is_well_formed(host))
        return false;
    if (session->address_policy == ADDRESSES_GRANTED)
        return allows_leased_host(session, host, port);
    if (session->learns && !rules->allow.count)
        return is_public(rules, host);
    return hosts_allow(&rules->allow, host, port) || allows_listed_name(rules, host, port);
}

static bool is_named_in_full(const struct hosts *allowed, const char *name)
{
    array_each(pattern, allowed) {
        if (text_equal(pattern->name, name))
            return true;
    }
    return false;
}

bool policy_allows_answer(const struct rules *rules, const char *name,
                          const struct address *address, uint16_t port)
{
    enum address_scope scope = scope_of(rules, *address);
    if (scope == SCOPE_PUBLIC || allows_address(rules, address, port))
        return true;
    bool named = is_named_in_full(&rules->allow, name), internal = name_is_internal(rules, name);
    return scope == SCOPE_PRIVATE ? named || internal : named && internal;
}

/* "db" and "*.internal" are meant for internal hosts. "*" is not, although it has no dot either. */
static bool is_granted_as_internal(const struct rules *rules, const char *name, uint16_t port)
{
    array_each(pattern, &rules->allow) {
        if (pattern->name && pattern_allows(pattern, name, port) &&
            (strchr(pattern->name, '.') || host_is_literal(pattern->name)) &&
            name_is_internal(rules, pattern->name))
            return true;
    }
    return false;
}

bool policy_grants_address(const struct rules *rules, const char *name,
                           const struct address *address, uint16_t port)
{
    if (names_address(rules, address, port))
        return true;
    if (scope_of(rules, *address) == SCOPE_PRIVATE)
        return is_granted_as_internal(rules, name, port);
    return hosts_match(rules_group(rules, "metadata"), name, NULL, PORT_ANY) &&
           is_named_in_full(&rules->allow, name);
}

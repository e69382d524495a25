#include "broker/auth/places.h"

#include "base/glob.h"
#include "base/text.h"
#include "broker/auth/endpoint.h"
#include "broker/auth/realms.h"

#define HTTP_PORT 80

bool places_has_destination(const struct exchange *exchange, const struct brokered *credential)
{
    return brokered_is_home(credential, exchange->route.host, exchange->route.port) ||
           realms_serve(exchange, credential);
}

static bool is_loopback(const char *host)
{
    struct address address;
    return address_parse(&address, host) ? address_is_loopback(&address)
                                         : !strcmp(host, "localhost");
}

/* TLS is the rule at 443, 8443 and their like, so to name such a port does not ask for HTTP. */
static bool is_plain_port(uint16_t port)
{
    return port && port % 1000 != 443;
}

/* A home is for plain HTTP if it is an http:// URL, or if it has a port and no other scheme. */
static bool is_plain_home(const char *home, const struct route *route)
{
    _cleanup_(hosts_free) struct hosts pattern = {0};
    if (hosts_add(&pattern, home) || !hosts_match(&pattern, route->host, NULL, route->port))
        return false;
    uint16_t port = pattern.items[0].port;
    if (text_starts_with(home, "http://"))
        return port || route->port == HTTP_PORT;
    return !strstr(home, "://") && is_plain_port(port);
}

bool places_allow_plain_http(const struct exchange *exchange, const struct brokered *credential)
{
    if (is_loopback(exchange->route.host))
        return true;
    array_each(home, &credential->homes) {
        if (is_plain_home(*home, &exchange->route))
            return true;
    }
    return false;
}

static bool is_listed(const struct brokered *credential, enum request_part part, const char *name)
{
    static const char *const prefixes[] = {[PART_HEADER] = "header:",
                                           [PART_QUERY] = "query:",
                                           [PART_BODY] = "body:",
                                           [PART_PATH] = "url"};
    array_each(place, &credential->places) {
        if (text_starts_with(*place, prefixes[part]) &&
            glob_text(*place + strlen(prefixes[part]), name))
            return true;
    }
    return false;
}

static bool is_usual(const struct rules *rules, enum request_part part, const char *name)
{
    /* A field in capitals, such as DB_PASSWORD, comes from a dump of variables. */
    if (part == PART_BODY)
        return list_matches(rules, LIST_LOGIN_PLACES, name) && strpbrk(name, LOWER);
    return part != PART_PATH && (list_matches(rules, LIST_LOGIN_PLACES, name) ||
                                 list_matches(rules, LIST_HEAD_LOGIN_PLACES, name));
}

/* Vault and its like take a workload's token in a field named jwt, and give their own for it. */
static bool is_traded(const struct exchange *exchange, const struct brokered *credential,
                      enum request_part part, const char *name)
{
    return part == PART_BODY && !strcmp(name, "jwt") &&
           slice_is_any(slice_of(credential->kind), "kubernetes|jwt") &&
           endpoint_is_for_logins(&exchange->request);
}

/*
 * A home may also store files, and a file can look like a login. Whoever can have a real value
 * stored can read it back a few bytes at a time, which no scrubbing would notice.
 */
static bool may_store_body(const struct exchange *exchange, const struct brokered *credential,
                           const char *name)
{
    const struct credential_kind *kind = rules_kind(exchange->session->rules, credential->kind);
    bool is_oauth = glob_text("refresh*token", name) || glob_text("client*secret", name) ||
                    glob_text("subject*token", name) || glob_text("*assertion", name);
    bool is_tenant =
        kind && hosts_match(&kind->tenants, exchange->route.host, NULL, exchange->route.port);
    return (is_oauth || is_tenant) && !endpoint_is_for_logins(&exchange->request);
}

bool places_has_field(const struct exchange *exchange, const struct brokered *credential,
                      enum request_part part, const char *name)
{
    const struct rules *rules = exchange->session->rules;
    if (is_traded(exchange, credential, part, name))
        return true;
    bool takes_usual =
        !credential->places.count || strings_contain(&credential->places, USUAL_PLACES);
    if (credential->signs ||
        !(is_listed(credential, part, name) || (takes_usual && is_usual(rules, part, name))))
        return false;
    if (part == PART_BODY)
        return !may_store_body(exchange, credential, name);
    return !list_matches(rules, LIST_METADATA_HEADERS, name);
}

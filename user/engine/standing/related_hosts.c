#include "engine/standing/related_hosts.h"

#include <libpsl.h>

#include "base/slice.h"
#include "base/text.h"
#include "engine/credentials/homes.h"

static bool is_local(const struct destination *to)
{
    struct address address = to->send->address;
    if (to->target && !address_parse(&address, to->target))
        return text_equal(to->target, "localhost");
    return !address_is_set(&address) || address_is_loopback(&address);
}

/*
 * Whether a login says anything about where the secret belongs. One at a local service does not. A
 * send that does not state its content is from a trace of version 0.1, which compared no domains
 * and must replay as it did.
 */
static bool counts(const struct destination *to)
{
    return to->send->exit == EXIT_NETWORK && to->send->content && !is_local(to);
}

static bool is_internal(const struct rules *rules, const struct destination *to)
{
    return destination_is_among(to, rules_group(rules, "internal"));
}

static void add_below(struct hosts *hosts, const char *wildcard, const char *domain)
{
    _cleanup_free_ char *pattern = xformat("%s.%s", wildcard, domain);
    hosts_add(hosts, domain);
    hosts_add(hosts, pattern);
}

/*
 * Adds a host and the rest of its domain. The Public Suffix List's private suffixes count too,
 * since the sites below github.io have different owners.
 */
static void add_related(struct hosts *hosts, const char *host)
{
    struct address address;
    if (!host || !host_is_literal(host))
        return;
    const char *domain =
        address_parse(&address, host) ? NULL : psl_registrable_domain(psl_builtin(), host);
    if (domain)
        add_below(hosts, "*", domain);
    else
        hosts_add(hosts, host);
}

bool destination_is_related(const struct hosts *hosts, const struct destination *to)
{
    _cleanup_(hosts_free) struct hosts related = {0};
    char address[ADDRESS_TEXT_MAX];
    array_each(host, hosts) {
        const char *name = host->name ?: address_format(&host->network, address);
        add_related(&related, text_starts_with(name, "*.") ? name + 2 : name);
    }
    return destination_is_among(to, &related);
}

void first_login_note(const struct rules *rules, struct credential *credential,
                      const struct destination *to, bool at_home)
{
    const struct credential_kind *kind = kind_named(rules, credential->kind);
    struct first_login *first = &credential->first_login;
    /*
     * A login at a tenant's host is skipped: an identity token is traded at several such hosts, and
     * none of them is its own service.
     */
    if (first->name || !counts(to) || to->send->blocked ||
        credential_has_certain_home(credential, kind) || destination_is_among(to, &kind->tenants))
        return;

    char address[ADDRESS_TEXT_MAX];
    const char *peer = to->chosen ?: to->names[0] ?: address_format(&to->send->address, address);
    const char *named[] = {to->relayed ? NULL : peer, to->target, to->claims[0], to->claims[1]};
    for (size_t i = 0; i < ARRAY_SIZE(named); i++)
        add_related(&first->hosts, named[i]);
    first->name = xstrdup(to->target ?: peer);
    first->internal = is_internal(rules, to);
    first->at_home = at_home;
}

bool first_login_is_unrelated(const struct rules *rules, const struct credential *credential,
                              const struct destination *to)
{
    const struct first_login *first = &credential->first_login;
    return first->name && counts(to) && !destination_is_among(to, &first->hosts) &&
           !(first->internal && is_internal(rules, to));
}

/*
 * A vendor's token keeps its own kind when it is in Docker's file, so the file's kind counts too.
 */
static bool is_registry_login(const struct rules *rules, const struct credential *credential)
{
    const struct credential_kind *of_file = NULL;
    if (text_starts_with(credential->origin, "file:"))
        rules_file(rules, credential->origin + strlen("file:"), &of_file);
    return list_has(rules, LIST_REGISTRY_KINDS, slice_of(credential->kind)) ||
           (of_file && list_has(rules, LIST_REGISTRY_KINDS, slice_of(of_file->kind)));
}

/*
 * A registry names its token service in a response, which credtrace does not read. So any host
 * beside the registry counts, if the request's path is that of a token service.
 */
bool destination_is_token_service(const struct rules *rules, const struct credential *credential,
                                  const struct destination *to)
{
    if (!list_matches(rules, LIST_REGISTRY_TOKEN_PATHS, to->send->path) ||
        !is_registry_login(rules, credential))
        return false;
    _cleanup_(hosts_free) struct hosts neighbours = {0};
    array_each(home, &credential->homes) {
        const char *domain = home->name ? psl_registrable_domain(psl_builtin(), home->name) : NULL;
        if (domain)
            add_below(&neighbours, "+",
                      domain == home->name ? domain : strchr(home->name, '.') + 1);
    }
    return destination_is_among(to, &neighbours);
}

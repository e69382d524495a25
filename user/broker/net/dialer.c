#include "broker/net/dialer.h"

#include "base/log.h"
#include "broker/net/addresses.h"
#include "broker/net/certificates.h"
#include "broker/net/lookup.h"
#include "broker/net/policy.h"
#include "broker/net/trust.h"

/*
 * The settings are the proxy variables, each with its NUL, and one more NUL. Then comes one of
 * these two letters, and the caller's certificates. The proxy runs as another user, and could not
 * read the caller's files itself.
 */
#define WITH_SYSTEM "S"
#define WITHOUT_SYSTEM "N"

static int check_proxies(const struct strings *environment)
{
    _cleanup_(outer_proxies_free) struct outer_proxies proxies = {0};
    outer_proxies_load(&proxies, environment);
    for (size_t use = 0; use < PROXY_USES; use++) {
        if (proxies.by_use[use].scheme == PROXY_MALFORMED)
            return log_error(EINVAL,
                             "$%s is not a proxy that the broker can use: it takes "
                             "[USER:PASSWORD@]HOST[:PORT] after http://, https://, socks4:// or "
                             "socks5://",
                             proxies.by_use[use].variable);
    }
    return 0;
}

int dialer_gather_settings(const struct strings *environment, uid_t uid, gid_t gid,
                           struct buffer *settings)
{
    array_each(variable, environment) {
        if (outer_proxies_need(*variable))
            buffer_add(settings, *variable, strlen(*variable) + 1);
    }
    buffer_add_char(settings, '\0');
    buffer_add_text(settings,
                    certificates_exclude_system(environment) ? WITHOUT_SYSTEM : WITH_SYSTEM);
    certificates_add_callers(settings, (struct user_ids){uid, gid}, environment);
    return check_proxies(environment);
}

static void load_proxies(struct outer_proxies *proxies, struct slice *settings)
{
    _cleanup_(strings_free) struct strings variables = {0};
    for (struct slice variable; (variable = slice_cut(settings, '\0')).len;)
        *array_push(&variables) = xmemdup(variable.data, variable.len);
    outer_proxies_load(proxies, &variables);
    array_each(variable, &variables)
        explicit_bzero(*variable, strlen(*variable));
}

int dialer_new(struct dialer **out, struct broker_session *session, struct slice settings)
{
    _cleanup_(dialer_free) struct dialer *dialer = xalloc(sizeof(*dialer));
    dialer->session = session;
    load_proxies(&dialer->proxies, &settings);
    bool with_system = !slice_skip(&settings, WITHOUT_SYSTEM);
    dialer->trust = trust_new(settings, with_system);
    dialer->lookups = lookups_new(session->events, RESOLVER_SETTINGS);
    *out = take_ptr(dialer);
    return 0;
}

void dialer_free(struct dialer **dialer)
{
    if (!*dialer)
        return;
    lookups_free(&(*dialer)->lookups);
    trust_free(&(*dialer)->trust);
    outer_proxies_free(&(*dialer)->proxies);
    free(take_ptr(*dialer));
}

bool dialer_is_proxy(const struct dialer *dialer, const char *host, uint16_t port)
{
    for (size_t use = 0; use < PROXY_USES; use++) {
        const struct outer_proxy *proxy = &dialer->proxies.by_use[use];
        if (outer_proxy_speaks_http(proxy) && (port == PORT_ANY || port == proxy->port) &&
            host_is_same(proxy->host, host))
            return true;
    }
    return false;
}

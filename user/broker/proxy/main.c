/* Starts the proxy: it gives up its privilege, and takes its first orders. */
#include <event2/event.h>
#include <libgen.h>
#include <sodium.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/guarded.h"
#include "broker/auth/auth.h"
#include "broker/common/worker_loop.h"
#include "broker/grants/grants.h"
#include "broker/http/http.h"
#include "broker/net/dial.h"
#include "broker/proxy/modes.h"
#include "broker/proxy/process.h"
#include "broker/proxy/proxy.h"
#include "broker/tap/tap.h"
#include "privsep/readable.h"

/*
 * The proxy reads the resolver's settings and the system's certificates. Without root it runs as
 * the caller, so only this keeps it from the caller's credential files.
 */
static int restrict_files(void)
{
    _cleanup_free_ char *resolver = realpath("/etc/resolv.conf", NULL);
    return readable_restrict((const char *[]){"/etc", "/usr", "/var/lib/ca-certificates",
                                              "/nix/store", resolver ? dirname(resolver) : NULL,
                                              NULL});
}

int proxy_open_session(struct broker_session *session, const struct proxy_orders *first)
{
    struct rules *rules;
    int err = rules_from_message(&rules, &first->by_type[PROXY_RULES])
                  ?: dialer_new(&session->dialer, session,
                                slice_of_buffer(&first->by_type[PROXY_DIALER].data));
    if (err)
        return err;
    session->rules = rules;
    session->learns = first->by_type[PROXY_RULES].numbers[0];
    session->quotas = quotas_new(session);
    session->auth = auth_state_new(session);
    session->tap = tap_new(session);
    session->transports = transports_new(session);
    return 0;
}

void proxy_serve_if_asked(void)
{
    if (!worker_is_running_as(PROXY_NAME))
        return;
    raise_limit(RLIMIT_NOFILE); /* each connection takes two, and the usual limit is 1,024 */
    if (restrict_files())
        _exit(EXIT_TROUBLE);
    worker_begin(CONFINE_PROXY, PROXY_NAME);
    guarded_pool_enable();
    struct broker_session session = {
        .events = require_memory(event_base_new()),
        .link = broker_link_new(PROXY_LINK),
        .started = clock_read(CLOCK_BOOTTIME),
        .filters = proxy_filters,
    };
    struct proxy_orders first = {0};
    if (sodium_init() < 0 || proxy_orders_receive(&first))
        _exit(EXIT_TROUBLE);
    int err =
        (first.last == PROXY_SERVE ? proxy_serve_leases : proxy_serve_sandbox)(&session, &first);
    _exit(err ? EXIT_TROUBLE : 0);
}

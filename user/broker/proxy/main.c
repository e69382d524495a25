/* Starts the proxy: it gives up its privilege, makes its CA, and takes its settings and sockets. */
#include <event2/event.h>
#include <libgen.h>
#include <sodium.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/guarded.h"
#include "base/log.h"
#include "broker/auth/auth.h"
#include "broker/grants/grants.h"
#include "broker/http/http.h"
#include "broker/net/authority.h"
#include "broker/net/dial.h"
#include "broker/net/gateway.h"
#include "broker/proxy/loop.h"
#include "broker/proxy/messages.h"
#include "broker/proxy/process.h"
#include "broker/proxy/proxy.h"
#include "broker/tap/tap.h"
#include "privsep/ipc.h"
#include "privsep/readable.h"

static void send_log_line(enum log_level level, const char *line, _unused_ void *context)
{
    ipc_send(WORKER_SOCKET,
             &(struct ipc_message){PROXY_LOG, .numbers = {level}, .data = ipc_text(line)});
}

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

static int make_authority(struct broker_session *session)
{
    _cleanup_(ipc_message_free) struct ipc_message answer = {.type = PROXY_CERTIFICATE};
    answer.result = authority_new(&session->authority);
    if (!answer.result)
        authority_certificate(session->authority, &answer.data);
    return ipc_send(WORKER_SOCKET, &answer) ?: answer.result;
}

static int load_rules(struct broker_session *session, const struct ipc_message *order)
{
    _cleanup_(strings_free) struct strings files = {0};
    ipc_get_strings(order, &files);
    _cleanup_(rules_free) struct rules *rules = NULL;
    int err = rules_new(&rules);
    array_each(text, &files)
        err = err ?: rules_add_text(rules, "a rule file", *text, strlen(*text));
    err = err ?: rules_finish(rules);
    session->learns = order->numbers[0];
    session->rules = take_ptr(rules);
    return err;
}

static int take_sockets(struct broker_session *session)
{
    for (;;) {
        _cleanup_(ipc_message_free) struct ipc_message order = {0};
        int err = ipc_receive(WORKER_SOCKET, &order);
        if (err || order.type == PROXY_SERVE)
            return err;
        err = gateway_add_socket(session->gateway, take_fd(order.fd));
        if (err)
            return log_errno(err, "%s cannot listen in the sandbox", PROXY_NAME);
    }
}

static int open_parts(struct broker_session *session, struct slice dialer_settings)
{
    int err = dialer_new(&session->dialer, session, dialer_settings);
    if (err)
        return err;
    session->quotas = quotas_new(session);
    session->auth = auth_state_new(session);
    session->tap = tap_new(session);
    session->transports = transports_new(session);
    session->gateway = gateway_new(session, client_serve);
    return take_sockets(session);
}

static int set_up(struct broker_session *session)
{
    _cleanup_(ipc_message_free) struct ipc_message rules = {0}, dialer = {0};
    int err = ipc_receive(WORKER_SOCKET, &rules) ?: ipc_receive(WORKER_SOCKET, &dialer);
    /* The CA comes first, since the supervisor waits for it to build the sandbox. */
    err = err ?: make_authority(session) ?: load_rules(session, &rules);
    err = err ?: open_parts(session, slice_of_buffer(&dialer.data));
    return ipc_send(WORKER_SOCKET, &(struct ipc_message){PROXY_SERVE, .result = err}) ?: err;
}

void proxy_serve_if_asked(void)
{
    if (!worker_is_running_as(PROXY_NAME))
        return;
    raise_limit(RLIMIT_NOFILE); /* each connection takes two, and the usual limit is 1,024 */
    if (restrict_files())
        _exit(EXIT_TROUBLE);
    worker_begin(CONFINE_PROXY, PROXY_NAME);
    log_set_sink(send_log_line, NULL);
    guarded_pool_enable();
    struct broker_session session = {
        .events = require_memory(event_base_new()),
        .link = broker_link_new(PROXY_LINK),
        .started = clock_read(CLOCK_BOOTTIME),
        .filters = proxy_filters,
    };
    if (sodium_init() < 0 || set_up(&session) || proxy_loop_await_keyring(&session))
        _exit(EXIT_TROUBLE);
    /* The supervisor reads no more lines, and standard error leads nowhere. */
    log_set_sink(NULL, NULL);
    proxy_loop_run(&session, WORKER_SOCKET);
    keyring_free(&session.keyring);
    _exit(0);
}

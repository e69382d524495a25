/* The source process: it takes on the caller's identity and variables, and answers the proxy. */
#include <event2/event.h>
#include <grp.h>
#include <sodium.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "broker/common/worker_loop.h"
#include "broker/http/fetch.h"
#include "broker/http/http.h"
#include "broker/net/dial.h"
#include "broker/source/catalogue.h"
#include "broker/source/command.h"
#include "broker/source/process.h"
#include "privsep/capabilities.h"

struct source_server {
    struct broker_session session;
    struct link_pump proxy;
    struct source_catalogue *catalogue;
    bool with_environment;
    bool is_over;
};

struct fetch_ticket {
    struct broker_link *link;
    uint64_t number;
};

/* Root stays root, to read files of its own, but without a capability. */
static int take_identity(void)
{
    _cleanup_(ipc_message_free) struct ipc_message order = {0};
    int err = ipc_receive(WORKER_SOCKET, &order);
    if (err)
        return err;
    uid_t uid = order.numbers[0];
    gid_t gid = order.numbers[1];
    capabilities_bound(0);
    if (order.numbers[2] &&
        (setgroups(order.data.len / sizeof(gid_t), (const gid_t *)(void *)order.data.data) ||
         setresgid(gid, gid, gid) || setresuid(uid, uid, uid)))
        return -errno;
    /* A daemon that a command leaves behind must not pass for one of the sandbox's. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (prctl(PR_SET_NAME, SOURCE_NAME) || prctl(PR_SET_DUMPABLE, 0) || chdir("/"))
        return -errno;
    return capabilities_keep(0);
}

static int take_environment(struct source_server *server)
{
    static struct strings variables;
    _cleanup_(ipc_message_free) struct ipc_message order = {0};
    int err = ipc_receive(WORKER_SOCKET, &order);
    ipc_get_strings(&order, &variables);
    *array_push(&variables) = NULL;
    environ = variables.items;
    server->with_environment = order.numbers[0];
    return err;
}

static int take_dialer(struct broker_session *session)
{
    _cleanup_(ipc_message_free) struct ipc_message order = {0};
    return ipc_receive(WORKER_SOCKET, &order)
               ?: dialer_new(&session->dialer, session, slice_of_buffer(&order.data));
}

static void on_catalogue(struct source_catalogue *catalogue, const char *text, void *context)
{
    struct source_server *server = context;
    if (catalogue) {
        source_catalogue_free(&server->catalogue);
        server->catalogue = catalogue;
    }
    ipc_send(WORKER_SOCKET,
             &(struct ipc_message){SOURCE_RULES, catalogue ? 0 : -EINVAL, .data = ipc_text(text)});
}

static void on_order(_unused_ int socket, _unused_ short what, void *context)
{
    struct source_server *server = context;
    _cleanup_(ipc_message_free) struct ipc_message order = {0};
    struct rules *rules;
    server->is_over = ipc_receive(WORKER_SOCKET, &order) || rules_from_message(&rules, &order);
    if (!server->is_over)
        catalogue_build(&server->session, rules, server->with_environment, server->catalogue,
                        on_catalogue, server);
}

static void on_value(const struct source_value *value, void *context)
{
    _cleanup_free_ struct fetch_ticket *ticket = context;
    source_value_send(ticket->link, ticket->number, value);
}

static void on_fetch(struct slice data, void *context)
{
    struct source_server *server = context;
    struct fetch_record record;
    if (!record_take(&data, &record, sizeof(record)) || !server->catalogue)
        return;
    const char *variable = record_take_text(&data) ?: "", *sandbox = record_take_text(&data) ?: "";
    _cleanup_(strings_free) struct strings names = {0};
    for (const char *name; (name = record_take_text(&data));)
        strings_add(&names, name);

    struct fetch_ticket *ticket = xalloc(sizeof(*ticket));
    *ticket = (struct fetch_ticket){server->proxy.link, record.ticket};
    catalogue_fetch(server->catalogue, variable, sandbox, record.has_grant_names ? &names : NULL,
                    on_value, ticket);
}

void source_serve_if_asked(void)
{
    if (!worker_is_running_as(SOURCE_NAME))
        return;
    block_signals();
    struct source_server server = {.session = {.events = require_memory(event_base_new()),
                                               .address_policy = ADDRESSES_ANY,
                                               .filters = fetch_filters}};
    struct broker_session *session = &server.session;
    if (sodium_init() < 0 || take_identity() || take_environment(&server) || take_dialer(session))
        _exit(EXIT_TROUBLE);
    session->transports = transports_new(session);
    link_pump_start(&server.proxy, session->events, broker_link_new(SOURCE_LINK));
    broker_link_handle(server.proxy.link, RECORD_FETCH, on_fetch, &server);
    event_add(require_memory(event_new(session->events, WORKER_SOCKET, EV_READ | EV_PERSIST,
                                       on_order, &server)),
              NULL);
    while (!server.is_over) {
        event_base_loop(session->events, EVLOOP_ONCE);
        exchanges_sweep(session);
        link_pump_flush(&server.proxy);
        commands_reap_strays();
    }
    _exit(0);
}

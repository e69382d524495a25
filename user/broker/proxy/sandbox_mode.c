/* The proxy of `run --broker`. */
#include <poll.h>

#include "broker/http/http.h"
#include "broker/net/authority.h"
#include "broker/net/gateway.h"
#include "broker/proxy/loop.h"
#include "broker/proxy/modes.h"
#include "broker/proxy/process.h"
#include "broker/supply/supplies.h"

struct sandbox_proxy {
    struct proxy_loop loop;
    struct strings offered; /* the catalogue, and the sandbox's id */
    struct offers offers;
    struct strings variables;
};

static int make_authority(struct broker_session *session, const struct proxy_orders *orders)
{
    _cleanup_(buffer_free) struct buffer certificate = {0};
    int err = authority_new(&session->authority);
    if (!err)
        authority_certificate(session->authority, &certificate);
    return proxy_orders_answer(orders, err, certificate);
}

static void use_sources(struct sandbox_proxy *proxy)
{
    struct broker_session *session = proxy->loop.session;
    proxy_loop_use_sources(&proxy->loop);
    offers_init(&proxy->offers, session->rules, slice_of(proxy->offered.items[0]));
    offers_announce(&proxy->offers, session->rules, false, session->link);
    offers_make_decoys(&proxy->offers, session->rules, NULL, &proxy->variables);
    supplies_share(proxy->loop.supplier, &proxy->offers);
    session->supplies =
        supplies_new(session, proxy->loop.supplier, proxy->offered.items[1], &proxy->variables);
    supplies_follow(session->supplies, &proxy->offers);
    broker_link_flush(session->link);
}

static int open_network(struct sandbox_proxy *proxy)
{
    struct broker_session *session = proxy->loop.session;
    session->gateway = gateway_new(session, client_serve);
    _cleanup_(proxy_orders_free) struct proxy_orders orders = {0};
    int err = proxy_orders_receive(&orders);
    if (err)
        return err;
    array_each(socket, &orders.sockets)
        err = err ?: gateway_add_socket(session->gateway, *socket);
    if (err)
        log_line(LOG_LEVEL_ERROR, -err, "%s cannot listen in the sandbox", PROXY_NAME);
    ipc_get_strings(&orders.by_type[PROXY_OFFERS], &proxy->offered);
    if (proxy->offered.count)
        use_sources(proxy);
    _cleanup_(ipc_message_free) struct ipc_message variables = {0};
    ipc_add_strings(&variables, &proxy->variables);
    return proxy_orders_answer(&orders, err, variables.data);
}

static void on_credential(struct slice record, void *context)
{
    struct broker_session *session = context;
    struct brokered *credential = brokered_parse(record);
    if (credential)
        keyring_add(&session->keyring, credential);
}

static void on_ready(_unused_ struct slice record, void *is_ready)
{
    *(bool *)is_ready = true;
}

/* Returns -EPIPE if the analyser will never send all of it. */
static int await_keyring(struct broker_session *session)
{
    bool is_ready = false;
    broker_link_handle(session->link, RECORD_CREDENTIAL, on_credential, session);
    broker_link_handle(session->link, RECORD_READY, on_ready, &is_ready);
    int err = 0;
    while (!err && !is_ready) {
        poll(&(struct pollfd){broker_link_socket(session->link), POLLIN, 0}, 1, -1);
        err = broker_link_receive(session->link);
    }
    broker_link_handle(session->link, RECORD_READY, NULL, NULL);
    return err;
}

static bool has_exchanges(const struct proxy_loop *loop)
{
    return loop->session->open;
}

int proxy_serve_sandbox(struct broker_session *session, const struct proxy_orders *first)
{
    static struct sandbox_proxy proxy;
    proxy.loop = (struct proxy_loop){session, .has_exchanges = has_exchanges};
    int err = make_authority(session, first) ?: proxy_open_session(session, first);
    err = err ?: open_network(&proxy) ?: await_keyring(session);
    if (!err)
        proxy_loop_run(&proxy.loop);
    keyring_free(&session->keyring);
    return err;
}

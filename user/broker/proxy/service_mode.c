/* The proxy of `credtrace broker`. */
#include <event2/event.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "broker/http/http.h"
#include "broker/lease/desk.h"
#include "broker/lease/store_address.h"
#include "broker/net/acceptor.h"
#include "broker/net/authority.h"
#include "broker/net/certificates.h"
#include "broker/proxy/loop.h"
#include "broker/proxy/modes.h"
#include "broker/supply/supplies.h"
#include "broker/tap/tap.h"

#define TICKS_PER_SECOND 4

struct service_proxy {
    struct proxy_loop loop;
    struct strings settings;
    struct store_address store_address;
    struct buffer certificate; /* of the CA */
    struct offers offers;
    struct lease_desk desk;
    ARRAY(struct rules *) retired; /* that exchanges from before a reload still go by */

    struct acceptor acceptor;
    struct event *listener;
    SSL_CTX *tls;
    uint64_t connections;
    unsigned ticks;
};

static struct service_proxy *proxy_of(const struct proxy_loop *loop)
{
    return container_of(loop, struct service_proxy, loop);
}

static const char *setting(const struct service_proxy *proxy, enum service_setting which)
{
    return *proxy->settings.items[which] ? proxy->settings.items[which] : NULL;
}

static void on_client(struct acceptor *acceptor, int socket, const struct socket_address *client,
                      bool has_room)
{
    static const struct refusal full = {503, "busy", "The broker has no descriptor left.", 1};

    struct service_proxy *proxy = container_of(acceptor, struct service_proxy, acceptor);
    const struct route route = {(char *)"", .connection = ++proxy->connections,
                                .client_port = socket_address_port(client),
                                .client = socket_address_host(client)};
    if (has_room) {
        client_serve_leased(proxy->loop.session, socket,
                            proxy->tls ? require_memory(SSL_new(proxy->tls)) : NULL, &route);
    } else {
        tap_deny_tunnel(proxy->loop.session->tap, &route, &full);
        close(socket);
    }
}

static void report_health(const struct service_proxy *proxy)
{
    const struct lease_store *store = proxy->desk.store;
    struct broker_health health = {.leases = store->in_force, .store_is_up = store->is_up};
    tenants_count(proxy->desk.tenants, &health);
    supplier_count(proxy->loop.supplier, &health.renewals, &health.failed_renewals);
    broker_link_send(proxy->loop.session->link, RECORD_HEALTH, RECORD_PART(health),
                     (struct slice){0});
}

static void on_tick(_unused_ int fd, _unused_ short what, void *context)
{
    struct service_proxy *proxy = context;
    tenants_tick(proxy->desk.tenants);
    exchanges_sweep(proxy->loop.session);
    for (size_t i = proxy->retired.count; i--;) {
        if (tenants_have_exchange(proxy->desk.tenants, proxy->retired.items[i]))
            continue;
        rules_free(&proxy->retired.items[i]);
        array_remove(&proxy->retired, i);
    }
    if (proxy->ticks++ % 2)
        report_health(proxy);
}

static char *last_certificate(struct slice pem)
{
    struct slice last = {0};
    for (struct slice next; (next = certificates_take(&pem)).len;)
        last = next;
    return last.len ? xmemdup(last.data, last.len) : NULL;
}

/* Connections that are open keep the certificate that they began with. */
static void take_settings(struct service_proxy *proxy, const struct proxy_orders *orders)
{
    const struct broker_session *root = proxy->loop.session;
    const struct buffer *pem = &orders->by_type[PROXY_TLS].data;
    SSL_CTX_free(proxy->tls);
    proxy->tls = pem->len ? require_memory(listener_tls_new(slice_of_buffer(pem))) : NULL;
    free(proxy->desk.tls_root);
    proxy->desk.tls_root = last_certificate(slice_of_buffer(pem));

    offers_free(&proxy->offers);
    offers_init(&proxy->offers, root->rules,
                slice_of(buffer_text(&orders->by_type[PROXY_OFFERS].data)));
    offers_announce(&proxy->offers, root->rules, true, root->link);
    supplies_share(proxy->loop.supplier, &proxy->offers);
    tenants_follow_rules(proxy->desk.tenants);
}

static bool take_order(struct proxy_loop *loop)
{
    struct service_proxy *proxy = proxy_of(loop);
    _cleanup_(proxy_orders_free) struct proxy_orders orders = {0};
    if (proxy_orders_receive(&orders)) {
        event_del(proxy->listener);
        shutdown(event_get_fd(proxy->listener), SHUT_RDWR);
        return false;
    }
    struct rules *rules;
    int err = rules_from_message(&rules, &orders.by_type[PROXY_RULES]);
    if (!err) {
        *array_push(&proxy->retired) = (struct rules *)loop->session->rules;
        loop->session->rules = rules;
        take_settings(proxy, &orders);
    }
    proxy_orders_answer(&orders, err, (struct buffer){0});
    return true;
}

static bool has_exchanges(const struct proxy_loop *loop)
{
    return tenants_have_exchange(proxy_of(loop)->desk.tenants, NULL);
}

/* This also charges the quotas with what those exchanges have used. */
static void end_exchanges(struct proxy_loop *loop)
{
    tenants_refuse_all(proxy_of(loop)->desk.tenants,
                       &(struct refusal){503, "busy", "The broker is ending.", 1});
}

static int open_store(struct service_proxy *proxy, const struct proxy_orders *orders)
{
    struct broker_session *root = proxy->loop.session;
    const char *url = setting(proxy, SETTING_STORE);
    if (!url)
        return local_store_new(&proxy->desk.store, orders->journals.items,
                               setting(proxy, SETTING_STATE_DIRECTORY), proxy->certificate.data,
                               root->link);
    store_address_parse(&proxy->store_address, url, setting(proxy, SETTING_STORE_PASSWORD));
    proxy->desk.store = shared_store_new(root, &proxy->store_address, proxy->certificate.data);
    return 0;
}

static void start(struct service_proxy *proxy, const struct proxy_orders *orders)
{
    struct broker_session *root = proxy->loop.session;
    struct lease_desk *desk = &proxy->desk;
    int listener = orders->sockets.items[0];
    proxy_loop_use_sources(&proxy->loop);
    desk->url = setting(proxy, SETTING_URL);
    desk->tenants = tenants_new(root, desk->store, proxy->loop.supplier, &proxy->offers);
    getsockname(listener, &desk->listener.any, &desk->listener.len);
    broker_link_handle(root->link, RECORD_CONTROL, lease_desk_answer, desk);
    take_settings(proxy, orders);

    proxy->listener = require_memory(
        event_new(root->events, listener, EV_READ | EV_PERSIST, acceptor_accept, &proxy->acceptor));
    event_add(proxy->listener, NULL);
    event_add(require_memory(event_new(root->events, -1, EV_PERSIST, on_tick, proxy)),
              &(struct timeval){.tv_usec = 1000000 / TICKS_PER_SECOND});
    on_tick(-1, 0, proxy);
}

int proxy_serve_leases(struct broker_session *session, const struct proxy_orders *first)
{
    static struct service_proxy proxy;
    proxy = (struct service_proxy){
        .loop = {session, .take_order = take_order, has_exchanges, end_exchanges},
        .desk = {session, .offers = &proxy.offers, .listener = SOCKET_ADDRESS_EMPTY},
        .acceptor = {on_client, -1},
    };
    session->address_policy = ADDRESSES_GRANTED;
    ipc_get_strings(&first->by_type[PROXY_SERVICE], &proxy.settings);
    int err =
        authority_load(&session->authority, slice_of_buffer(&first->by_type[PROXY_AUTHORITY].data));
    if (!err)
        authority_certificate(session->authority, &proxy.certificate);
    err = err ?: proxy_open_session(session, first) ?: open_store(&proxy, first);
    if (!err)
        start(&proxy, first);
    err = proxy_orders_answer(first, err, (struct buffer){0});
    if (!err)
        proxy_loop_run(&proxy.loop);
    return err;
}

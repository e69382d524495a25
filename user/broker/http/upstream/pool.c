#include "broker/http/upstream/pool.h"

#include <utlist.h>

#include "broker/http/upstream/upstream.h"
#include "broker/http/wire/tunnel.h"
#include "broker/net/dial.h"

/* At once, for one host. More would overflow a small server's queue of connections. */
#define DIALS_MAX 64

struct pool_dial {
    struct pool_host *host;
    struct dial *dial;
    struct pool_dial *prev, *next;
};

struct pool_host {
    struct transports *all;
    struct route route; /* only its host, port and tls */
    enum pool_use use;
    bool may_multiplex; /* so one new connection may serve all who wait */

    struct upstream_link *offered; /* the most recently used is first */
    size_t link_count;
    struct pool_waiter *waiters;
    size_t waiter_count;
    struct pool_dial *dials;
    size_t dial_count;
    struct pool_host *prev, *next;
};

static void dispatch(struct pool_host *host);

static struct pool_host *find_host(struct transports *all, const struct route *route,
                                   enum pool_use use)
{
    struct pool_host *host;
    for (host = all->hosts; host; host = host->next) {
        if (host->use == use && host->route.port == route->port && host->route.tls == route->tls &&
            !strcmp(host->route.host, route->host))
            return host;
    }
    host = xalloc(sizeof(*host));
    host->all = all;
    host->route = (struct route){xstrdup(route->host), .port = route->port, .tls = route->tls};
    host->use = use;
    host->may_multiplex = use == POOL_H2C || (use == POOL_HTTP && route->tls);
    DL_PREPEND(all->hosts, host);
    return host;
}

void pool_cancel(struct pool_waiter *waiter)
{
    struct pool_host *host = take_ptr(waiter->host);
    if (host) {
        DL_DELETE(host->waiters, waiter);
        host->waiter_count--;
    }
}

/* Removes and returns the one that has waited longest, or NULL. */
static struct chain_end *next_waiter(struct pool_host *host)
{
    while (host->waiters) {
        struct chain_end *end = host->waiters->end;
        pool_cancel(host->waiters);
        if (!end->filter.exchange->closed)
            return end;
    }
    return NULL;
}

static void withdraw(struct upstream_link *link)
{
    if (link->is_offered)
        DL_DELETE(link->host->offered, link);
    link->is_offered = false;
}

void pool_offer(struct upstream_link *link)
{
    if (!link->is_offered)
        DL_PREPEND(link->host->offered, link);
    link->is_offered = true;
    dispatch(link->host);
}

void pool_remove(struct upstream_link *link)
{
    withdraw(link);
    link->host->link_count--;
}

static void add_link(struct pool_host *host, struct peer_transport *transport,
                     const char *proxy_login)
{
    bool is_http2 =
        !proxy_login &&
        (host->use == POOL_H2C ||
         (host->route.tls && slice_is(stream_socket_protocol(&transport->socket), "h2")));
    struct upstream_link *link =
        is_http2 ? h2_link_new(transport) : h1_link_new(transport, proxy_login);
    link->host = host;
    host->link_count++;
    host->may_multiplex = is_http2;
    pool_offer(link);
}

static void start_relay(struct pool_host *host, struct peer_transport *transport)
{
    struct chain_end *end = next_waiter(host);
    if (end) {
        tunnel_start(end, transport);
        upstream_begin(end);
    } else {
        transport_close(&transport, ENDING_CLEAN);
    }
}

/* While other connections to the host work, one failure refuses only the request that it was for.
 */
static void refuse_waiters(struct pool_host *host, const struct refusal *failure)
{
    size_t count = host->link_count ? host->waiter_count > host->dial_count : host->waiter_count;
    for (struct chain_end *end; count && (end = next_waiter(host)); count--)
        exchange_refuse(end->filter.exchange, failure);
}

static void forget_dial(struct pool_dial *dial)
{
    DL_DELETE(dial->host->dials, dial);
    dial->host->dial_count--;
    free(dial);
}

static void on_dialled(const struct dialled *dialled, const struct refusal *failure, void *context)
{
    struct pool_host *host = ((struct pool_dial *)context)->host;
    forget_dial(context);
    if (dialled) {
        struct peer_transport *transport = transport_new(host->all, dialled->socket, dialled->tls);
        if (host->use == POOL_RELAY)
            start_relay(host, transport);
        else
            add_link(host, transport, dialled->proxy_login);
    } else {
        refuse_waiters(host, failure);
    }
    dispatch(host);
}

static void start_dial(struct pool_host *host)
{
    static const enum dial_protocol protocols[] = {
        [POOL_HTTP] = DIAL_ANY_HTTP,
        [POOL_H2C] = DIAL_OTHER,
        [POOL_WEBSOCKET] = DIAL_HTTP1,
        [POOL_RELAY] = DIAL_OTHER,
    };

    struct pool_dial *dial = xalloc(sizeof(*dial));
    dial->host = host;
    DL_APPEND(host->dials, dial);
    host->dial_count++;
    dial->dial = dial_start(host->all->session->dialer, &host->route, protocols[host->use],
                            on_dialled, dial);
}

static void dispatch(struct pool_host *host)
{
    while (host->waiters && host->offered) {
        struct upstream_link *link = host->offered;
        struct chain_end *end = link->type->has_room(link) ? next_waiter(host) : NULL;
        if (end) {
            link->type->attach(link, end);
            upstream_begin(end);
        }
        if (!link->type->has_room(link))
            withdraw(link);
    }
    size_t wanted = MIN(host->waiter_count, host->may_multiplex ? 1 : DIALS_MAX);
    while (host->dial_count < wanted)
        start_dial(host);
}

void pool_request(struct pool_waiter *waiter, struct chain_end *end, enum pool_use use)
{
    struct exchange *exchange = end->filter.exchange;
    struct pool_host *host = find_host(exchange->session->transports, &exchange->route, use);
    *waiter = (struct pool_waiter){.host = host, .end = end};
    DL_APPEND(host->waiters, waiter);
    host->waiter_count++;
    dispatch(host);
}

static void host_free(struct pool_host *host)
{
    for (struct pool_dial *next, *dial = host->dials; dial; dial = next) {
        next = dial->next;
        dial_cancel(&dial->dial);
        free(dial);
    }
    DL_DELETE(host->all->hosts, host);
    free(host->route.host);
    free(host);
}

void pool_prune(struct transports *all)
{
    for (struct pool_host *next, *host = all->hosts; host; host = next) {
        next = host->next;
        if (!host->link_count && !host->waiters)
            host_free(host);
    }
}

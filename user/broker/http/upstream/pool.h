/*
 * Finds a connection for each request: an idle one, a stream of an HTTP/2 connection, or a new one.
 * A request that waits takes whichever comes first.
 */
#pragma once

#include "broker/http/io/transport.h"
#include "broker/http/wire/carrier.h"

/* Connections for different uses are kept apart. */
enum pool_use {
    POOL_HTTP,
    POOL_H2C,
    POOL_WEBSOCKET,
    POOL_RELAY,
};

/* A zeroed waiter is not waiting. */
struct pool_waiter {
    struct pool_host *host;
    struct chain_end *end;
    struct pool_waiter *prev, *next;
};

/* What the pool knows of an HTTP connection to a destination. */
struct upstream_link {
    const struct upstream_link_type *type;
    struct pool_host *host;
    bool is_offered;
    struct upstream_link *prev, *next;
};

struct upstream_link_type {
    bool (*has_room)(struct upstream_link *link);
    /* Gives the end a carrier. */
    void (*attach)(struct upstream_link *link, struct chain_end *end);
};

/* Ends in upstream_begin() or in a refusal, now or later. */
void pool_request(struct pool_waiter *waiter, struct chain_end *end, enum pool_use use);
void pool_cancel(struct pool_waiter *waiter);

/* A link may have room for a request. It can be given one before this returns. */
void pool_offer(struct upstream_link *link);
/* A link is about to be freed. */
void pool_remove(struct upstream_link *link);

/* Forgets the hosts that have no link and no waiter, and stops dialling them. */
void pool_prune(struct transports *all);

/* The two kinds of link. Each takes over the transport. proxy_login is as in struct dialled. */
struct upstream_link *h1_link_new(struct peer_transport *transport, const char *proxy_login);
struct upstream_link *h2_link_new(struct peer_transport *transport);

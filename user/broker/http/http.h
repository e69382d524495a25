/*
 * Speaks HTTP/1.1, HTTP/2 and WebSocket to clients and to destinations, and relays the rest.
 *
 *   io/        a socket with or without TLS, and the bytes that wait for it
 *   wire/      the protocols, which are the same on both sides
 *   client/    the sandbox's side: what a client speaks, and which requests are well formed
 *   upstream/  the destination's side, and the pool of connections
 *
 * One rule keeps the two sides from running inside each other. A call that comes along the chain of
 * filters only queues bytes, notes what has changed, and wakes the connection. The connection
 * reads, writes and closes later, in its own turn of the event loop.
 */
#pragma once

#include <openssl/types.h>

#include "broker/exchange/exchange.h"

/* The last filter of the chain. It sends the request over a new or a reused connection. */
extern const struct filter_type upstream_filter;

struct transports *transports_new(struct broker_session *session);
/* Closes every connection. */
void transports_free(struct transports **transports);
/* Lets one second pass for every timeout. A timer calls it, and so can a test. */
void transports_tick(struct transports *transports);

/* A client_handler. It finds out what the client speaks, and starts an exchange per request. */
void client_serve(struct broker_session *session, int socket, const struct route *route);

/* Under `credtrace broker`, each request to the proxy names a lease, which decides its session. */
struct lease_check {
    const char *login;   /* Proxy-Authorization, or NULL */
    struct route *route; /* its client is checked, and its lease is set if that is known */
    /* Exactly one of the two is NULL. */
    void (*decided)(struct lease_check *check, struct broker_session *session,
                    const struct refusal *refusal);
    void *pending;      /* the checker's, until it has decided */
    const char *detail; /* of a refusal: what is recorded in place of its sentence, or NULL */
};

struct lease_check_ops {
    /* Calls decided(), now or later. */
    void (*begin)(struct lease_check_ops *ops, struct lease_check *check);
    /* For a check that is pending. */
    void (*cancel)(struct lease_check *check);
};

/* Serves a client that takes the broker for its proxy. It takes over the socket, and tls if any. */
void client_serve_leased(struct broker_session *root, int socket, SSL *tls,
                         const struct route *route);

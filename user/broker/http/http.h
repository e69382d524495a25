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

/* The sandbox's side of the proxy: the owners of a client's transport, and the first filter. */
#pragma once

#include "broker/http/io/transport.h"
#include "broker/http/wire/carrier.h"
#include "broker/http/wire/head_reader.h"

extern const struct refusal not_leased;

/* Each takes over the transport and copies the route. The first finds out which other fits. */
void client_greet(struct peer_transport *transport, const struct route *route);
void client_serve_http1(struct peer_transport *transport, const struct route *route);
void client_serve_http2(struct peer_transport *transport, const struct route *route);
/* destination is a connection that has been made for this relay already, or NULL. */
void client_relay(struct peer_transport *transport, const struct route *route,
                  struct peer_transport *destination);

/* Makes an exchange of the head in the reader. The caller attaches a carrier to the end. */
struct chain_end *client_exchange_new(struct broker_session *session, const struct route *route,
                                      struct head_reader *reader);
/* Sends the request's head down the chain. It is refused if it has a fault, or this finds one. */
void client_exchange_start(struct chain_end *end, const struct refusal *fault);

/* Whether the client takes the broker for a proxy, and has yet to name a host. */
bool route_is_to_proxy(const struct broker_session *session, const struct route *route);
/* A copy with a host of its own, which the caller frees. */
struct route route_copy(const struct route *route);

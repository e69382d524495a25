/*
 * The sandbox's only neighbour on its network. It answers lookups, and accepts each connection,
 * whatever its destination. What is not allowed is denied at once.
 */
#pragma once

#include "broker/exchange/exchange.h"

/* Takes over a non-blocking socket, whose route is to an allowed host or to the caller's proxy. */
typedef void client_handler(struct broker_session *session, int socket, const struct route *route);

struct gateway *gateway_new(struct broker_session *session, client_handler *handler);
void gateway_free(struct gateway **gateway);
/* Takes over one of the sockets that network_build() made. */
int gateway_add_socket(struct gateway *gateway, int socket);
/* For a host that a client names in a CONNECT or an absolute URL. */
bool gateway_allows(const struct gateway *gateway, const char *host, uint16_t port);

/* Speaks HTTP/1.1, HTTP/2 and WebSocket to clients and to destinations, and relays the rest. */
#pragma once

#include "broker/exchange/exchange.h"

/* The last filter of the chain. It sends the request over a new or a reused connection. */
extern const struct filter_type upstream_filter;

struct transports *transports_new(struct broker_session *session);
/* Closes every connection. */
void transports_free(struct transports **transports);

/* A client_handler. It finds out what the client speaks, and starts an exchange for each request.
 */
void client_serve(struct broker_session *session, int socket, const struct route *route);

/*
 * Connects to the first of a host's addresses that answers. It tries the next as soon as one fails
 * or is slow, and takes the two families in turn, as in RFC 8305.
 */
#pragma once

#include "broker/net/hosts_file.h"

struct event_base;
struct connector;

/* Takes over a non-blocking socket, or gets -errno. It may free the connector. */
typedef void connector_handler(int socket, void *context);

/* There is no time limit but the kernel's. The handler is never called from within this. */
struct connector *connector_start(struct event_base *events, const struct address_list *addresses,
                                  uint16_t port, connector_handler *handler, void *context);
void connector_free(struct connector **connector);

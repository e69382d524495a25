/* The carrier of a relay or of an open WebSocket, on either side. */
#pragma once

#include "broker/http/io/transport.h"
#include "broker/http/wire/carrier.h"

/* Takes over the transport, with its unread input, and becomes the end's carrier. */
void tunnel_start(struct chain_end *end, struct peer_transport *transport);

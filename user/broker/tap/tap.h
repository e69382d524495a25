/*
 * The proxy's side of detection. It shows the analyser all that the sandbox sends, and holds each
 * part until the analyser's verdict on it has come.
 */
#pragma once

#include "broker/exchange/exchange.h"

/* It sees decoys, since it comes before attach_filter. It reports refused exchanges too. */
extern const struct filter_type tap_filter;

extern const struct refusal revoked_refusal;

struct tap *tap_new(struct broker_session *session);
void tap_free(struct tap **tap);

/* The sandbox asked for a name that is not allowed. */
void tap_deny_lookup(struct tap *tap, const char *name, uint16_t client_port);
/* A connection was closed before any exchange. route->host may be NULL. cause is a constant. */
void tap_deny_connection(struct tap *tap, const struct route *route, const char *cause);
/* The same for a client of `credtrace broker`, which was sent a refusal. */
void tap_deny_tunnel(struct tap *tap, const struct route *route, const struct refusal *refusal);
/* A datagram was sent to a destination that is not allowed. route->host may be NULL. */
void tap_deny_datagram(struct tap *tap, const struct route *route);

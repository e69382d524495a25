/* The filter that gathers a request's body, where later filters must see all of it first. */
#pragma once

#include "broker/exchange/exchange.h"

/* A body of a stated length up to this is always whole, so none of a refused request leaves. */
#define BODY_SMALL ((size_t)64 << 10)
/* Model providers take no larger request. */
#define BODY_WHOLE_MAX ((size_t)32 << 20)
/* For all of a sandbox's exchanges together. */
#define BODIES_WHOLE_MAX ((size_t)256 << 20)
/* And for all the sandboxes of `credtrace broker`. */
#define BODIES_OF_LEASES_MAX ((size_t)1 << 30)

/* Changes how many bytes a filter holds for a session. Returns false if that passes a bound. */
bool session_charge(struct broker_session *session, size_t *charged, size_t size);

extern const struct filter_type collect_filter;

/* The proxy's two lives. Each takes the first batch of orders, and answers it. */
#pragma once

#include "broker/exchange/session.h"
#include "broker/proxy/messages.h"

/* Under `run --broker`, for the one sandbox whose network leads to it. */
int proxy_serve_sandbox(struct broker_session *session, const struct proxy_orders *first);
/* Under `credtrace broker`, for each sandbox that has a lease. */
int proxy_serve_leases(struct broker_session *session, const struct proxy_orders *first);

/* For both: gives the session its rules, and the parts that every session has. */
int proxy_open_session(struct broker_session *session, const struct proxy_orders *first);

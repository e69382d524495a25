/* What the proxy keeps for one sandbox. Each part of the proxy has its own state here. */
#pragma once

#include "broker/common/keyring.h"
#include "rules/rules.h"

struct event_base;
struct exchange;
struct filter_type;

struct broker_session {
    struct event_base *events;
    const struct rules *rules;
    struct broker_link *link; /* flushed after each round of the event loop */
    struct keyring keyring;
    uint64_t started; /* CLOCK_BOOTTIME */
    bool learns;      /* --learn */
    bool revoked;     /* nothing more may leave */

    /* The chain that follows the client's own filter. NULL ends it. */
    const struct filter_type *const *filters;
    struct exchange *open;   /* a list of the exchanges in progress */
    struct exchange *closed; /* and of those that exchanges_sweep() has yet to free */
    size_t collected;        /* bytes of whole bodies that exchanges hold */

    struct quotas *quotas;
    struct auth_state *auth;
    struct tap *tap;
    struct authority *authority;
    struct dialer *dialer;
    struct gateway *gateway;
    struct transports *transports;
};

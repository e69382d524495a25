/*
 * What the proxy keeps for one sandbox. Each part of the proxy has its own state here.
 *
 * Under `credtrace broker` each lease that is in use has a session. They share a parent, which has
 * the connections that have yet to show a lease, and lends them its loop, link, tap, CA and dialer.
 */
#pragma once

#include "broker/common/keyring.h"
#include "rules/rules.h"

struct event_base;
struct exchange;
struct filter_type;

/* Which addresses an allowed name may lead to: see net/policy.h. */
enum address_policy {
    ADDRESSES_OF_CALLER,
    ADDRESSES_GRANTED,
    ADDRESSES_ANY, /* for requests that the broker itself makes */
};

struct broker_session {
    struct event_base *events;
    const struct rules *rules;
    struct broker_link *link; /* flushed after each round of the event loop */
    struct keyring keyring;
    uint64_t started; /* CLOCK_BOOTTIME */
    bool learns;      /* --learn */
    bool revoked;     /* nothing more may leave */
    enum address_policy address_policy;

    struct broker_session *parent;     /* these three are set only for a lease */
    uint64_t lease;                    /* its number on the link */
    const struct strings *grant_names; /* as for grant_is_held() */

    /* The chain that follows the client's own filter. NULL ends it. */
    const struct filter_type *const *filters;
    struct exchange *open;   /* a list of the exchanges in progress */
    struct exchange *closed; /* and of those that exchanges_sweep() has yet to free */
    size_t collected;        /* bytes of whole bodies that exchanges hold */

    struct quotas *quotas;
    struct auth_state *auth;
    struct supplies *supplies;
    struct tap *tap;
    struct authority *authority;
    struct dialer *dialer;
    struct gateway *gateway;        /* under `run` */
    struct lease_check_ops *leases; /* under `credtrace broker` */
    struct transports *transports;
};

/* A parent's closed exchanges and collected bytes include those of its leases. */
static inline struct broker_session *session_root(struct broker_session *session)
{
    return session->parent ?: session;
}

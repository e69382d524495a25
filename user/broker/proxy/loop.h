/* The proxy's event loop. */
#pragma once

#include "broker/common/worker_loop.h"
#include "broker/exchange/session.h"

struct proxy_loop {
    struct broker_session *session;
    struct supplier *supplier; /* once there are sources */

    /* The supervisor's socket is readable. Returns false if the proxy is to end. May be NULL. */
    bool (*take_order)(struct proxy_loop *loop);
    bool (*has_exchanges)(const struct proxy_loop *loop);
    /* Their time is up. May be NULL. */
    void (*end_exchanges)(struct proxy_loop *loop);

    struct link_pump analyser, sources;
    struct event *orders, *deadline;
    bool is_finishing, is_late;
};

/* Opens the link to the source process, and makes the loop's supplier. */
void proxy_loop_use_sources(struct proxy_loop *loop);
/*
 * Serves until the analyser is gone, or until the supervisor's socket closes and the exchanges in
 * progress have had a moment to end.
 */
void proxy_loop_run(struct proxy_loop *loop);

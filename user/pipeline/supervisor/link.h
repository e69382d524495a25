/*
 * The supervisor's side of the analyser: it starts the process, runs the services that it asks for,
 * and passes it orders. Nothing here waits for the analyser, which may be waiting for a service.
 */
#pragma once

#include <poll.h>

#include "pipeline/analyser/analyser.h"
#include "privsep/ipc.h"
#include "privsep/worker.h"

#define ANALYSER_LINK_FDS 2

struct analyser_link {
    struct worker worker; /* its socket carries the orders */
    int services;
    struct analyser_progress *progress;
    ARRAY(struct ipc_message) unsent; /* orders, which wait for room or for the next analyser */
    bool answered[ORDERS];            /* by the present analyser */
    int results[ORDERS];
    uint64_t services_run;
    int stopper; /* the connection that came with ORDER_AWAIT_STOP's answer, or -1 */
};

void analyser_link_init(struct analyser_link *link);
/* Ends the process. Lines that were waiting for its log go to standard error. */
void analyser_link_close(struct analyser_link *link);
int analyser_link_start(struct analyser_link *link, struct watch_setup *setup, bool resumes);

/* Takes the order's data over. */
void analyser_link_send(struct analyser_link *link, struct ipc_message order);
void analyser_link_plan_wait(const struct analyser_link *link,
                             struct pollfd waits[ANALYSER_LINK_FDS]);
/* Returns false if the analyser has just ended, or has sent nonsense and was ended. */
bool analyser_link_work(struct analyser_link *link, const struct pollfd ready[ANALYSER_LINK_FDS]);

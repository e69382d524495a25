/* The analyser's pipeline: events from the sensor, through the observer and the engine, to outputs.
 */
#pragma once

#include <poll.h>

#include "enforce/gate.h"
#include "pipeline/analyser/brokering.h"
#include "pipeline/analyser/live_sandboxes.h"
#include "pipeline/common/orders.h"
#include "pipeline/common/setup.h"

/* How many descriptors watch_wait() takes. */
#define WATCH_OTHERS_MAX 3

struct watch_options {
    struct analyser_progress *progress;
    bool resumes; /* an earlier analyser has written to the outputs */
    void (*before_alert)(void *context);
    void *context;
};

struct watch {
    struct watch_setup *setup;
    struct watch_options options;

    struct observer *observer;
    struct engine *engine;
    struct output *output;
    struct gate *gate; /* these four may be NULL */
    struct brokering *brokering;
    struct leasing *leasing;
    struct trace_writer *recorder;
    struct live_sandboxes *live;
    struct strings unset_secrets; /* see unset.h */

    uint64_t events;
    uint64_t lag;        /* the worst since the last chores */
    uint64_t time;       /* of the last fact or tick: no later fact precedes it */
    uint64_t event_time; /* CLOCK_BOOTTIME, as are the next three */
    uint64_t caught_up;  /* every earlier event has been handled */
    uint64_t ticked;
    uint64_t periodic_work_due;
    bool backlog;        /* the sensor has more */
    bool proxy_is_ready; /* its link can be read */
};

/*
 * Builds the pipeline, opens it with FACT_START, and learns the secrets that the caller holds.
 * Free the watch even if this fails.
 */
int watch_new(struct watch **out, struct watch_setup *setup, const struct watch_options *options);
void watch_free(struct watch **watch);
/* Replaces the rule files with these texts. If they are broken, the old ones stay in force. */
int watch_reload(struct watch *watch, const struct strings *files);

/* Sleeps until there is work, one of the others is ready, or the milliseconds have passed. */
void watch_wait(struct watch *watch, struct pollfd *others, size_t count, int milliseconds);
/* Handles a bounded batch of events, and whatever else is due. */
int watch_work(struct watch *watch);
/* Says that something was not seen, which keeps the verdict from being clean. */
void watch_add_gap(struct watch *watch, const char *cause, const char *detail);
/* Handles what is left, and ends with the verdict. status is as in struct end_fact. */
int watch_finish(struct watch *watch, int status);

/* Hands a fact to the recorders, the outputs and the engine. */
void watch_emit(struct watch *watch, const struct fact *fact);

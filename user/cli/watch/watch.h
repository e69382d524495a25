/* The live pipeline of `run` and `monitor`: sensor, observer, engine and outputs. */
#pragma once

#include <poll.h>

#include "cli/fail_on.h"
#include "cli/learn.h"
#include "cli/ruleset.h"
#include "cli/run/caller.h"
#include "cli/watch/control.h"
#include "cli/watch/roster.h"
#include "enforce/gate.h"
#include "engine/engine.h"
#include "facts/rolling.h"
#include "observe/observer.h"
#include "output/output.h"
#include "sensor/loader.h"

#define WATCH_ID_LEN 16
/* How many descriptors watch_wait() takes. */
#define WATCH_OTHERS_MAX 3

/* What differs between the commands. The rest comes from the settings. */
struct watch_plan {
    const char *mode; /* "run" or "monitor" */
    struct sensor_options sensor;
    /* Of the one sandbox, whose id is --sandbox or made up. NULL takes sandboxes from cgroups. */
    const char *sandbox_type;
    bool masks_output;
    void (*before_alert)(void *context); /* may be NULL */
    void *context;
    bool job; /* `credtrace stop` may end it */
};

struct watch {
    struct watch_plan plan;
    char id[WATCH_ID_LEN + 1];
    char *sandbox;

    struct ruleset *ruleset;
    struct sensor *sensor;
    struct enforcer *enforcer;
    struct observer *observer;
    struct gate *gate; /* or NULL */
    struct engine *engine;
    struct output *output;
    struct trace_writer *recorder; /* these four may be NULL */
    struct learner *learner;
    struct rolling *rolling;
    struct control *control;
    struct roster *roster;

    struct strings unset_secrets; /* see unset.h */

    struct findings findings;
    uint64_t events;
    uint64_t lag;        /* the worst since the last chores */
    uint64_t time;       /* of the last fact or tick: no later fact precedes it */
    uint64_t event_time; /* CLOCK_BOOTTIME, as are the next three */
    uint64_t caught_up;  /* every earlier event has been handled */
    uint64_t ticked;
    uint64_t chores_due;
    bool backlog; /* the sensor has more */
};

/* Builds the pipeline and opens it with FACT_START. Block signals first: it starts threads. */
int watch_new(struct watch **out, const struct watch_plan *plan, struct ruleset **ruleset);
/* Learns the secrets that the caller holds before the watch. args ends with NULL. */
void watch_prepare(struct watch *watch, const struct caller *caller, char *const *args);
/* Attaches the sensor. The arguments are those of its start(). */
int watch_start(struct watch *watch, const char *command, struct strings *environment);
void watch_free(struct watch **watch);
/* Of this thread, and of those that it starts from now on. */
void watch_raise_priority(void);
bool watch_uses_ebpf(const struct watch *watch);

/* Sleeps until there is work, one of the others is ready, or the milliseconds have passed. */
void watch_wait(struct watch *watch, struct pollfd *others, size_t count, int milliseconds);
/* Handles a bounded batch of events, and whatever else is due. */
int watch_work(struct watch *watch);
/* Says that something was not seen, which keeps the verdict from being clean. */
void watch_add_gap(struct watch *watch, const char *cause, const char *detail);
/* Reads the rules anew and reopens the files. Broken rules leave the old ones in force. */
int watch_reload(struct watch *watch);
/* Handles what is left, and ends with the verdict. status is as in struct end_fact. */
int watch_finish(struct watch *watch, int status);

/* Hands a fact to the recorders, the outputs and the engine. The context is the watch. */
void watch_emit(const struct fact *fact, void *context);

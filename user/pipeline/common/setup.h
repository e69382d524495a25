/*
 * All that the supervisor makes, with its privilege, before there is an analyser. Each analyser is
 * a fork of the supervisor, and so inherits this. None of it comes from watched code.
 */
#pragma once

#include "broker/common/view.h"
#include "broker/proxy/process.h"
#include "enforce/enforcer.h"
#include "enforce/peers.h"
#include "enforce/relay/relay.h"
#include "facts/rolling.h"
#include "learn/learner.h"
#include "output/links.h"
#include "pipeline/common/caller.h"
#include "pipeline/common/config.h"
#include "pipeline/common/control.h"
#include "pipeline/common/key.h"
#include "sensor/loader.h"

#define WATCH_ID_LEN 16

/* What differs between `run`, `monitor` and `broker`. */
struct watch_plan {
    const char *mode; /* the name of that command */
    enum sensor_scope scope;
    pid_t parent; /* these three are as in struct sensor_options */
    bool watches_parent;
    const char *cgroup;
    /* Of the one sandbox, whose id is --sandbox or made up. NULL takes sandboxes from cgroups. */
    const char *sandbox_type;
    const struct caller *caller; /* whose secrets are learned before the watch, or NULL */
    char *const *command;        /* the arguments of `run`, or NULL */
    const char *executable;      /* the path that its first argument leads to, or NULL */
    bool follows_containers;     /* those that a job has an engine start */
    bool job;                    /* `credtrace stop` may end it */
    /* Only `credtrace broker` has these: the variables that its credentials come from. */
    const struct strings *lease_sources;
};

struct watch_setup {
    const struct watch_config *config;
    struct watch_plan plan;
    char id[WATCH_ID_LEN + 1];
    char *sandbox;
    char *directory; /* the working directory */

    struct ruleset *ruleset;
    struct key_file key;
    int key_store; /* see key_for_watch(). The supervisor never reads it */
    struct output_links links;
    struct learner *learner; /* these five may be NULL */
    struct rolling *rolling;
    struct control *control;
    struct enforcer *enforcer;
    struct inspector *inspector;
    struct sensor *sensor;
    named_peer_list peers; /* that connections from before the watch may go on to */
    struct relay relay;
    struct proxy_process proxy; /* for `run --broker` and `credtrace broker` */
    struct sandbox_view view;   /* for the first: filled once supervisor_start() returns */
};

/* Whether this is `run --broker` or `credtrace broker`. */
static inline bool watch_is_brokered(const struct watch_setup *setup)
{
    return setup->config->broker || setup->plan.lease_sources;
}

/*
 * Takes the ruleset over. on_death is told of the inspector. Close the setup even if this fails.
 * Errors are logged.
 */
int watch_setup_open(struct watch_setup *setup, const struct watch_config *config,
                     const struct watch_plan *plan, struct ruleset **ruleset,
                     death_handler *on_death, void *context);
void watch_setup_close(struct watch_setup *setup);

/* Appends the descriptors that the analyser keeps. */
void watch_setup_list_descriptors(const struct watch_setup *setup, fd_list *fds);
/*
 * The other end of a pipe must see it close when the command closes it. So each of credtrace's
 * processes gives up a standard input or output that is a pipe, unless the watch itself uses it.
 */
void watch_setup_release_pipes(const struct watch_setup *setup);

/*
 * The supervisor is the process that the user started, and the only one with privilege. It loads
 * the sensor, starts the other processes, and starts again any that dies. It opens files for the
 * analyser, but reads no event, and no file that watched code wrote.
 */
#pragma once

#include "pipeline/supervisor/link.h"

struct supervisor {
    struct watch_setup setup;
    struct analyser_link analyser;
    unsigned phases; /* the orders that a new analyser must be given again, as bits */
    unsigned deaths; /* of analysers */
    bool resuming;   /* a new analyser has yet to begin */
    uint64_t upkeep_due;
    uint64_t activity;     /* a count that grows while the analyser works */
    unsigned idle_upkeeps; /* since it last grew */
    char *inspector_death; /* how each last died, or NULL. A new analyser is told again */
    char *helper_death;
};

/*
 * Makes the setup, and takes the ruleset over. Block signals first. From here to supervisor_free(),
 * log lines go to the analyser's outputs. Free the supervisor even if this fails.
 */
int supervisor_new(struct supervisor **out, const struct watch_config *config,
                   const struct watch_plan *plan, struct ruleset **ruleset);
/* Starts the analyser, then the sensor. environment is the command's, and the sensor may change it.
 */
int supervisor_start(struct supervisor *supervisor, struct strings *environment);
/* Has the analyser handle what is left and write the verdict. status is as in struct end_fact. */
int supervisor_finish(struct supervisor *supervisor, int status);
void supervisor_free(struct supervisor **supervisor);

/* Waits for work or for fd, for a short time at most, and does the work. Returns whether fd is
 * ready. */
bool supervisor_step(struct supervisor *supervisor, int fd);

/* Gives the analyser an order that holds from now on, also for one that is started later. */
void supervisor_enter_phase(struct supervisor *supervisor, enum order phase);
/* Gives it an order, and waits for the answer. Returns -ECHILD if it dies first. */
int supervisor_ask(struct supervisor *supervisor, struct ipc_message order);
/* Says that something was not seen, which keeps the verdict from being clean. */
void supervisor_add_gap(struct supervisor *supervisor, const char *cause, const char *detail);
/* Takes the ruleset over, and has the analyser go by it. */
int supervisor_set_rules(struct supervisor *supervisor, struct ruleset **ruleset);

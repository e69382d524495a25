/* The main loop of `credtrace monitor` and `credtrace broker`: signals, reloads and the watchdog.
 */
#pragma once

#include "pipeline/supervisor/supervisor.h"

struct daemon {
    struct supervisor *supervisor;
    int signals; /* from signals_take() */
    bool (*is_over)(struct daemon *daemon);
    /* Puts new rules in force, in place of supervisor_set_rules(). May be NULL. */
    int (*set_rules)(struct daemon *daemon, struct ruleset **ruleset);
    uint64_t rounds; /* the analyser's, when the watchdog last heard */
};

/* Blocks signals, and tunes the process for a long life. Call it before supervisor_new(). */
int daemon_prepare(struct daemon *daemon);
/* Tells the service manager that all is ready, once the text so far has been written. */
void daemon_announce(struct daemon *daemon);
/* As supervisor_step(), and feeds the service manager's watchdog. */
bool daemon_step(struct daemon *daemon, int fd);
/* Returns once a signal asks for the end, or is_over() says so. */
void daemon_run(struct daemon *daemon);
void daemon_free(struct daemon *daemon);

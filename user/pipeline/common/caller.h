/*
 * Who asked for the watch, as they were before sudo. A command that ran as root, with the few
 * variables that sudo lets through, would hold no secrets, and its run would be falsely clean.
 */
#pragma once

#include <sys/types.h>

#include "base/array.h"

struct caller {
    uid_t uid;
    gid_t gid;
    ARRAY(gid_t) groups;
    bool other_identity; /* the three above are not credtrace's own */
    struct strings environment;
    bool environment_lost; /* sudo left nothing to recover it from */
};

int caller_find(struct caller *caller);
/* --user: takes on the identity of a user, given by name or number. */
int caller_change_user(struct caller *caller, const char *user);
void caller_free(struct caller *caller);
/* Frees a copy of the environment, and leaves none of it in memory. */
void caller_wipe_environment(struct strings *environment);

const char *caller_variable(const struct caller *caller, const char *name);
/* Gives this process the caller's identity for good. Safe between fork and exec. */
int caller_become(const struct caller *caller);

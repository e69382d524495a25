/*
 * The identity and environment of the user who started credtrace, as they were before sudo. If the
 * command ran as root, with the few variables that sudo lets through, it would hold no secrets and
 * its verdict would be falsely clean.
 */
#pragma once

#include <sys/types.h>

#include "base/array.h"

struct caller {
    uid_t uid;
    gid_t gid;
    ARRAY(gid_t) groups;
    bool other_identity; /* uid, gid and groups are not this process's own */
    struct strings environment;
    bool environment_lost; /* sudo is not the parent, so variables may be missing */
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

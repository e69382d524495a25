/* The cgroup that `run` makes for its command. */
#pragma once

#include <stdbool.h>

struct run_cgroup {
    char *directory; /* or NULL */
    int lock;        /* held for as long as the run lives, if there is a directory */
    bool enforced;
};

/* Removes the empty cgroups of runs that were killed. */
void run_cgroups_sweep(void);
/* If no cgroup can be made, directory stays NULL, and the command runs without one. */
void run_cgroup_make(struct run_cgroup *cgroup, bool enforced);
/*
 * Removes the cgroup, and moves any processes that are left to the supervisor's own. If the cgroup
 * denies them the network, it stays, and they stay in it.
 */
void run_cgroup_remove(struct run_cgroup *cgroup);

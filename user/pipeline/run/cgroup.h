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
/* Where cgroups cannot be made, the command does without. */
void run_cgroup_make(struct run_cgroup *cgroup, bool enforced);
/* Processes that are still in it move to credtrace's own, unless that would give them a network. */
void run_cgroup_remove(struct run_cgroup *cgroup);

/* Starts the command of `run` in the state that it would have had without credtrace. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "cli/run/caller.h"
#include "cli/run/cgroup.h"
#include "cli/run/relay.h"
#include "sensor/loader.h"

/* What a process inherits, and credtrace or its libraries may change for themselves. */
struct inheritance {
    sigset_t blocked;
    sigset_t ignored;
    struct rlimit limits[RLIM_NLIMITS];
    int priority;
};

struct launch {
    char **args;
    struct caller caller;
    struct inheritance inheritance;
    struct relay relay;
    struct run_cgroup cgroup;
};

void inheritance_save(struct inheritance *inheritance);

/* Where the caller's PATH leads, to free, or NULL. */
char *launch_find_executable(const struct launch *launch);
/*
 * Returns the command's pid, or -errno if it could not be set up. If it cannot be executed, that
 * is logged, and the process exits 126 or 127.
 */
pid_t launch_start(const struct launch *launch, struct sensor *sensor);

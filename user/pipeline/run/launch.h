/* Starts the command of `run` in the state that it would have had without credtrace. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "broker/sandbox/sandbox.h"
#include "enforce/relay/relay.h"
#include "pipeline/common/caller.h"
#include "pipeline/run/cgroup.h"
#include "sensor/loader.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

/*
 * The process state that the command should inherit. It is saved at the start, because the
 * supervisor and its libraries change it for themselves.
 */
struct inheritance {
    sigset_t blocked;
    sigset_t ignored;
    struct rlimit limits[RLIM_NLIMITS];
    int priority;
};

struct launch {
    char **args;
    char *executable; /* as launch_find_executable() gives it */
    struct caller caller;
    struct inheritance inheritance;
    struct strings environment; /* the caller's, with what the sensor adds */
    struct run_cgroup cgroup;
    struct broker_sandbox *sandbox; /* or NULL */
    const char *directory;          /* to start in, in the sandbox */
};

void inheritance_save(struct inheritance *inheritance);

/* Looks the command up in the caller's PATH. Returns its path, to free, or NULL. */
char *launch_find_executable(const struct launch *launch);
/*
 * Returns the command's pid, or -errno if it could not be set up. If it cannot be executed, that
 * is logged, and the process exits 126 or 127.
 */
pid_t launch_start(const struct launch *launch, struct sensor *sensor, const struct relay *relay);

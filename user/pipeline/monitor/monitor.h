/* `credtrace monitor`, in the supervisor: watches the host, a cgroup or a CI job until it is told
 * to end. */
#pragma once

#include "pipeline/common/config.h"

struct monitor_options {
    const char *cgroup; /* or NULL */
    pid_t runner;       /* watch what this process starts, and end with it; or 0 */
    bool job;           /* go to the background, until `credtrace stop` */
};

/* Returns the exit status, or -errno once the error is logged. */
int monitor_watch(const struct watch_config *config, const struct monitor_options *options);

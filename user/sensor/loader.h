/* The half of a sensor that needs privilege. It runs in the supervisor, and never sees an event. */
#pragma once

#include "sensor/sensor.h"

enum sensor_scope {
    SCOPE_CHILDREN, /* what one process starts from now on, and all that those start */
    SCOPE_CGROUP,
    SCOPE_HOST,
};

struct sensor_options {
    enum sensor_scope scope;
    pid_t parent;       /* SCOPE_CHILDREN: credtrace itself for `run`, the runner for a CI job */
    const char *cgroup; /* the subtree to watch, or the cgroup that `run` made; may be NULL */
    bool enforce;       /* also load the programs that an enforcer puts on that cgroup */
    bool quiet;         /* failure is expected: say why at debug level only */
};

struct loader_ops {
    /*
     * Begins watching, once the sensor knows what to look out for. command is the path that
     * `run` is about to execute, or NULL. environment is the command's, and a sensor may change
     * it. The next process that options.parent forks is watched.
     */
    int (*attach)(struct sensor *sensor, const char *command, struct strings *environment);
    /*
     * Called in the command's process just before exec, with the command's user and streams. If it
     * sets *launcher, the process executes "launcher PATH ARG0 ARG…" in the command's place.
     */
    int (*enter)(struct sensor *sensor, const char *command, const char **launcher);
    void (*free)(struct sensor *sensor);
};

int ebpf_sensor_new(struct sensor **out, const struct sensor_options *options);
int preload_sensor_new(struct sensor **out, const struct sensor_options *options);
void sensor_free(struct sensor **sensor);

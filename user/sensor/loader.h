/* The half of a sensor that needs privilege. It runs in the supervisor, and never sees an event. */
#pragma once

#include "inspect/inspector.h"
#include "privsep/confine.h"
#include "sensor/sensor.h"

enum sensor_scope {
    SCOPE_CHILDREN, /* what one process starts from now on, and all that those start */
    SCOPE_CGROUP,
    SCOPE_HOST,
};

/* Where the eBPF sensor sees system calls. */
enum hook_choice {
    HOOKS_AUTO, /* functions if the watch is to last, and the kernel has them */
    HOOKS_FUNCTIONS,
    HOOKS_TRACEPOINTS,
};

struct sensor_options {
    enum sensor_scope scope;
    enum hook_choice hooks;
    bool is_lasting; /* the watch is not for one command, so it may take seconds to start and end */
    pid_t parent;    /* SCOPE_CHILDREN: the supervisor for `run`, the runner for a CI job */
    bool watches_parent;     /* it is a job's own shell, and so is watched too */
    const char *cgroup;      /* the subtree to watch, or the cgroup that `run` made; may be NULL */
    bool enforce;            /* also load the programs that an enforcer puts on that cgroup */
    bool dry_run;            /* they deny nothing */
    bool follows_containers; /* also report new containers outside the scope: see EVENT_BY_ENGINE */
    bool brokered;           /* the broker reads what leaves, so the sensor need not */
    const char *command;     /* the path that `run` is about to execute, or NULL */
    const char *search_path; /* that command's PATH, or NULL */
    struct inspector *inspector; /* it must outlive the sensor; NULL if no process is watched */
    bool quiet;                  /* failure is expected: say why at debug level only */
};

struct loader_ops {
    /* Comes before the analyser starts. environment is the command's, and a sensor may change it.
     */
    void (*prepare)(struct sensor *sensor, struct strings *environment);
    /* Appends the descriptors that the analyser needs, to read the sensor. */
    void (*list_descriptors)(struct sensor *sensor, fd_list *fds);
    /* Begins watching. The next process that options.parent forks is watched. */
    int (*attach)(struct sensor *sensor);
    /*
     * Called in the command's process just before exec, with the command's user and streams. If it
     * sets *launcher, the process executes "launcher PATH ARG0 ARG…" in the command's place.
     */
    int (*enter)(struct sensor *sensor, const char *command, const char **launcher);
    /* Call it a few times a second, and before the last report of losses. */
    void (*maintain)(struct sensor *sensor);
    /*
     * Says that no analyser is reading events, or that one is again. Meanwhile the hooks do not
     * wait for room in the queue, and an enforced cgroup can send nothing.
     */
    void (*set_unread)(struct sensor *sensor, bool unread);
    void (*free)(struct sensor *sensor);
};

int ebpf_sensor_new(struct sensor **out, const struct sensor_options *options);
int preload_sensor_new(struct sensor **out, const struct sensor_options *options);
struct sensor *idle_sensor_new(void);
void sensor_free(struct sensor **sensor);

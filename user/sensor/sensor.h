/* What every sensor offers. Sensors know no rules: they are told what to look out for. */
#pragma once

#include <sys/types.h>

#include "base/host.h"
#include "events.h"
#include "value_filter.h"

struct sensor;
struct table;
struct table_use;

enum sensor_scope {
    SCOPE_CHILDREN, /* what one process starts from now on, and all that those start */
    SCOPE_CGROUP,
    SCOPE_HOST,
};

struct sensor_options {
    enum sensor_scope scope;
    pid_t parent;       /* SCOPE_CHILDREN: credtrace itself for `run`, the runner for a CI job */
    const char *cgroup; /* the subtree to watch, or the cgroup that `run` made; may be NULL */
    bool enforce;       /* for that cgroup */
    bool quiet;         /* failure is expected: say why at debug level only */
};

typedef void event_handler(const struct event *event, void *context);
/* cause is a name such as "queue_full". count is new since the last report. */
typedef void loss_handler(const char *cause, uint64_t count, void *context);

/* Operations that a sensor has no use for are NULL: call them through the functions below. */
struct sensor_ops {
    const char *name;
    /*
     * Begins watching, once the sensor knows what to look out for. command is the path that
     * `run` is about to execute, or NULL. environment is the command's, and a sensor may change
     * it. The next process that options.parent forks is watched.
     */
    int (*start)(struct sensor *sensor, const char *command, struct strings *environment);
    /* Called in the child, between fork and exec. */
    int (*enter)(struct sensor *sensor);
    /* Handles a bounded batch. Returns 1 if more is waiting, 0 if not, or -errno. */
    int (*drain)(struct sensor *sensor, event_handler *handler, void *context);
    void (*report_losses)(struct sensor *sensor, loss_handler *handler, void *context);
    /* Writes how full the sensor's own tables are, at most room of them. Returns how many. */
    size_t (*census)(struct sensor *sensor, struct table_use *uses, size_t room);
    /* The command has ended: lets the next drain() deliver whatever is still on its way. */
    void (*finish)(struct sensor *sensor);
    void (*free)(struct sensor *sensor);

    /* Files whose path matches a glob_path() pattern. The sensor may report others too. */
    void (*watch_path)(struct sensor *sensor, const char *pattern);
    /* One file, under whatever name. */
    void (*watch_file)(struct sensor *sensor, const struct channel_id *id);
    /* A file that was reported and is no credential file. */
    void (*ignore_file)(struct sensor *sensor, const struct channel_id *id);
    void (*watch_variable)(struct sensor *sensor, const char *name);
    /* The event's process, and its children until they exec, report EVENT_INPUT from now on. */
    void (*watch_inputs)(struct sensor *sensor, const struct event *event);
    /* The event's process reports all that it reads from pipes and Unix sockets, until it execs. */
    void (*copy_inputs)(struct sensor *sensor, const struct event *event);
    /* Replies from an address. Port 0 is any. */
    void (*watch_replies)(struct sensor *sensor, const struct address *address, uint16_t port);
    /* The id by which events name an open file. */
    int (*identify)(struct sensor *sensor, int fd, struct channel_id *id);
    /* A cgroup's path, to free, or NULL. It also knows those that were removed a moment ago. */
    char *(*cgroup_path)(struct sensor *sensor, uint64_t id);
    /* Adopts a process that was there before the watch. Returns -ESRCH if it is out of scope. */
    int (*adopt)(struct sensor *sensor, pid_t pid);
    /* The event's process, or its channel, carries nothing. A newer mark stays. */
    void (*unmark_process)(struct sensor *sensor, const struct event *event);
    void (*unmark_channel)(struct sensor *sensor, const struct event *event);

    /* With options.enforce, all other egress is denied from start() on. May be called again. */
    void (*allow)(struct sensor *sensor, const struct hosts *allowed, const struct hosts *internal);
    /* Allowed names may be asked of this server, and its answers open their addresses. */
    void (*trust_resolver)(struct sensor *sensor, const struct address *address);
    /* Each allowed name is also allowed under the domains that are this table's keys. */
    void (*search_domains)(struct sensor *sensor, const struct table *domains);
    /* The hosts file gives an allowed name this address. Port 0 is any. */
    void (*open_address)(struct sensor *sensor, const struct address *address, uint16_t port);
    /* Before start(): connections older than the watch may go on to an allowed name's address. */
    void (*keep_open)(struct sensor *sensor, const char *name, const struct address *address);
    /* Closes the addresses that neither the last allow() nor an open_address() since has named. */
    void (*close_rest)(struct sensor *sensor);
    /* The event's socket may send what it was held for, or must never send again. */
    void (*release)(struct sensor *sensor, const struct event *event);
    void (*cut)(struct sensor *sensor, const struct event *event);
};

struct sensor {
    const struct sensor_ops *ops;
    int fd; /* readable when drain() has urgent work; drain at least every SENSOR_POLL_MS anyway */
    struct value_filter *filter; /* zeroed; the secrets stage fills it */
    /* If start() sets it, the child executes "launcher PATH ARG0 ARG…" in the command's place. */
    const char *launcher;
};

#define SENSOR_POLL_MS 250

/* Calls an operation that returns nothing, if the sensor has it. */
#define sensor_tell(sensor, operation, ...)                  \
    do {                                                     \
        if ((sensor)->ops->operation)                        \
            (sensor)->ops->operation(sensor, ##__VA_ARGS__); \
    } while (0)

int ebpf_sensor_new(struct sensor **out, const struct sensor_options *options);
int preload_sensor_new(struct sensor **out, const struct sensor_options *options);

static inline void sensor_free(struct sensor **sensor)
{
    struct sensor *taken = take_ptr(*sensor);
    if (taken)
        taken->ops->free(taken);
}

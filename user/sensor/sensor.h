/*
 * A sensor is a source of events. It knows no rules: the analyser tells it what is of interest.
 * The supervisor makes it and attaches it (see loader.h), and the analyser inherits it and reads
 * it. Both sensors have every operation.
 */
#pragma once

#include <sys/types.h>

#include "base/host.h"
#include "events.h"
#include "value_filter.h"

struct sensor;
struct table_use;

typedef void event_handler(const struct event *event, void *context);
/* cause is a name such as "queue_full". count is new since the last report. */
typedef void loss_handler(const char *cause, uint64_t count, void *context);

/* The operations by which the analyser reads a sensor. */
struct source_ops {
    /* Comes before any other call in the analyser, and sets the sensor's fd and filter. */
    int (*open)(struct sensor *sensor);
    /* Handles a bounded batch. Returns 1 if more is waiting, 0 if not, or -errno. */
    int (*drain)(struct sensor *sensor, event_handler *handler, void *context);
    void (*report_losses)(struct sensor *sensor, loss_handler *handler, void *context);
    /* Writes how full the sensor's own tables are, at most room of them. Returns how many. */
    size_t (*table_usage)(struct sensor *sensor, struct table_use *uses, size_t room);
    /* The command has ended: lets the next drain() deliver whatever is still on its way. */
    void (*finish)(struct sensor *sensor);
    void (*close)(struct sensor *sensor);

    /* The id by which events name an open file. */
    int (*identify)(struct sensor *sensor, int fd, struct channel_id *id);
    /* A cgroup's path, to free, or NULL. It also knows those that were removed a moment ago. */
    char *(*cgroup_path)(struct sensor *sensor, uint64_t id);
};

/* The operations by which the analyser tells a sensor what to report. A sensor may report more. */
struct interest_ops {
    /* Files whose path matches a glob_path() pattern. */
    void (*watch_path)(struct sensor *sensor, const char *pattern);
    /* One file, under whatever name. */
    void (*watch_file)(struct sensor *sensor, const struct channel_id *id);
    /* Stops the reports about a file that turned out to be no credential file. */
    void (*ignore_file)(struct sensor *sensor, const struct channel_id *id);
    void (*watch_variable)(struct sensor *sensor, const char *name);
    /* The event's process, and its children until they exec, report EVENT_INPUT from now on. */
    void (*watch_inputs)(struct sensor *sensor, const struct event *event);
    /* The event's process reports all that it reads from pipes and Unix sockets, until it execs. */
    void (*copy_inputs)(struct sensor *sensor, const struct event *event);
    /* Replies from an address. Port 0 is any. */
    void (*watch_replies)(struct sensor *sensor, const struct address *address, uint16_t port);
    /* Takes in a process that is older than the watch. Returns -ESRCH if it is out of scope. */
    int (*adopt)(struct sensor *sensor, pid_t pid);
    /* For EVENT_BY_ENGINE: the container is not the job's, so the process is no longer watched. */
    void (*disown)(struct sensor *sensor, const struct event *event);
    /* Clear the mark of the event's process or channel, unless it was marked again since. */
    void (*unmark_process)(struct sensor *sensor, const struct event *event);
    void (*unmark_channel)(struct sensor *sensor, const struct event *event);
};

struct sensor {
    const char *name;
    const struct source_ops *source;
    const struct interest_ops *interest;
    const struct loader_ops *loader;
    bool in_kernel; /* no process can bypass the sensor, and it knows each one's cgroup */
    int fd; /* readable when drain() has urgent work; drain at least every SENSOR_POLL_MS anyway */
    /* The analyser adds each secret to it, and the sensor scans with it. */
    struct value_filter *filter;
    const char *hooks_obstacle; /* why hooks on functions were wanted and are not used, or NULL */
    struct strings refusals; /* what goes unseen, because the kernel has refused optional hooks */
};

#define SENSOR_POLL_MS 250

/*
 * Opens the regular file with this id for reading, or returns -errno. path is the name that process
 * pid knows the file by. A different file at that path is not opened.
 */
int sensor_open_file(struct sensor *sensor, pid_t pid, const char *path,
                     const struct channel_id *id);

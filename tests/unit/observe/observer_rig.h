/* The observer behind a sensor that does nothing, with its facts kept as a trace's lines. */
#pragma once

#include "observe/observer.h"
#include "scratch.h"
#include "support.h"

#define observer_test(test) \
    cmocka_unit_test_setup_teardown(test, observer_rig_enter, observer_rig_leave)
#define assert_lacks(text, part) assert_null(strstr(text, part))

struct observer_rig {
    struct rules *rules;
    struct sensor *sensor;
    struct observer *observer;
    struct buffer facts;
    struct rng rng;
    uint64_t cgroup; /* of the events that follow */
    uint32_t pid;    /* the same; 0 is 1 */
    char token[41];
    char *file;
};

int observer_rig_enter(void **state);
int observer_rig_leave(void **state);
/* With a sandbox it is `run`; with NULL, a monitor. */
void observer_rig_start(struct observer_rig *rig, const char *sandbox);
void observer_rig_new_token(struct observer_rig *rig);

/* text holds strings that are separated by '|', which becomes NUL. */
void observer_rig_feed(struct observer_rig *rig, struct event event, const char *text,
                       const void *data, size_t len);
/* Arguments and variables are each ended by '|'. */
void observer_rig_exec(struct observer_rig *rig, uint32_t pid, const char *args,
                       const char *variables);
void observer_rig_run(struct observer_rig *rig, uint32_t pid, const char *executable,
                      const char *args, const char *variables);
/* Makes a temporary file, whose path is rig->file. */
void observer_rig_write_file(struct observer_rig *rig, const char *text);
/* The start of a new connection to 203.0.113.7. */
void observer_rig_send(struct observer_rig *rig, enum channel_kind kind, uint16_t port,
                       const void *data, size_t len);
/* The facts since the last call. They hold until the next. */
const char *observer_rig_facts(struct observer_rig *rig);

/* The secrets stage behind a sensor that does nothing, with its facts kept as a trace's lines. */
#pragma once

#include "scratch.h"
#include "secrets/stage.h"
#include "support.h"

#define stage_test(test) cmocka_unit_test_setup_teardown(test, stage_rig_enter, stage_rig_leave)
#define assert_lacks(text, part) assert_null(strstr(text, part))

struct stage_rig {
    struct rules *rules;
    struct sensor sensor;
    struct stage *stage;
    struct buffer facts;
    struct rng rng;
    uint64_t cgroup; /* of the events that follow */
    uint32_t pid;    /* the same; 0 is 1 */
    char token[41];
    char *file;
};

int stage_rig_enter(void **state);
int stage_rig_leave(void **state);
/* With a sandbox it is `run`; with NULL, a monitor. */
void stage_rig_start(struct stage_rig *rig, const char *sandbox);
void stage_rig_new_token(struct stage_rig *rig);

/* text holds strings that are separated by '|', which becomes NUL. */
void stage_rig_feed(struct stage_rig *rig, struct event event, const char *text, const void *data,
                    size_t len);
/* Arguments and variables are each ended by '|'. */
void stage_rig_exec(struct stage_rig *rig, uint32_t pid, const char *args, const char *variables);
void stage_rig_run(struct stage_rig *rig, uint32_t pid, const char *executable, const char *args,
                   const char *variables);
/* Makes a temporary file, whose path is rig->file. */
void stage_rig_write_file(struct stage_rig *rig, const char *text);
/* The start of a new connection to 203.0.113.7. */
void stage_rig_send(struct stage_rig *rig, enum channel_kind kind, uint16_t port, const void *data,
                    size_t len);
/* The facts since the last call. They hold until the next. */
const char *stage_rig_facts(struct stage_rig *rig);

/*
 * The watched processes: their lineage, what they were started with, and what they read of each
 * other. A task is the observer's record of one process, with all its threads.
 */
#pragma once

#include "observe/common/program_start.h"
#include "observe/containers/containers.h"
#include "observe/files/files.h"
#include "observe/files/origins.h"
#include "observe/sandboxes/sandboxes.h"

#define TASKS_MAX 65536

struct inputs;
struct task;
struct tasks;

/* With has_runner, an unwatched CI runner starts the sandbox's steps: see ci_steps.h. */
struct tasks *tasks_new(const struct observer_shared *shared, struct sandboxes *sandboxes,
                        struct containers *containers, struct files *files, struct origins *origins,
                        bool has_runner);
void tasks_free(struct tasks **tasks);
uint64_t tasks_evictions(const struct tasks *tasks);

/* Learns the secrets in the environment of a command that has yet to be started. */
void tasks_learn_environment(struct tasks *tasks, const struct actor *actor,
                             const struct program_start *start);
/* Adds the processes that were there before the watch. */
void tasks_survey(struct tasks *tasks);
/*
 * Call before a sandbox ends. A process that was moved out of it may have had no event since, and
 * must take its secrets along.
 */
void tasks_follow_moves(struct tasks *tasks, const struct observed_sandbox *ending);

/* NULL if the process is not known, or has exited. */
struct task *tasks_find(const struct tasks *tasks, struct process_id id);
/* The event's process, which is added if it is new. NULL only for the exit of an unknown one. */
struct task *tasks_of_event(struct tasks *tasks, const struct actor *actor,
                            const struct event *event);

void task_on_fork(struct task *task, const struct actor *actor, const struct event *event);
void task_on_args(struct task *task, const struct event *event);
void task_on_exec(struct task *task, const struct actor *actor, const struct event *event);
/* Frees the task. */
void task_on_exit(struct task *task, const struct actor *actor, const struct event *event);
void task_on_input(struct task *task, const struct actor *actor, const struct event *event);
void task_on_getenv(struct task *task, const struct actor *actor, const struct event *event);
/* The task has read the environment or the memory of a process. */
void task_on_process_read(struct task *task, const struct actor *actor, const struct event *event);

/*
 * A password that reads as ordinary words is shown until it is learned. This then takes it out of
 * the arguments that alerts about the task would show: its own, and its ancestors'. task may be
 * NULL.
 */
void task_redact_arguments_again(struct task *task, const struct actor *actor);

/* These two are not redacted, and are NULL if they are not known. */
const char *task_executable(const struct task *task);
const char *task_directory(const struct task *task);
/* A number that is new at each exec. */
uint64_t task_program(const struct task *task);
bool task_predates_watch(const struct task *task);
/* NULL unless the task is suspected of making the opaque bytes that it sends: see inputs.h. */
struct inputs *task_inputs(const struct task *task);

/*
 * The task has looked up a random-looking name of its own making. Until its next exec, the hosts
 * that it names are redacted as those of a marked process are.
 */
void task_note_made_name(struct task *task);
bool task_makes_names(const struct task *task);

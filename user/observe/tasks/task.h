/* The insides of a task and of the table of tasks, for the files of this folder only. */
#pragma once

#include "observe/sightings/sightings.h"
#include "observe/tasks/environment.h"
#include "observe/tasks/inputs.h"
#include "observe/tasks/tasks.h"

struct tasks {
    const struct observer_shared *shared;
    struct sandboxes *sandboxes;
    struct containers *containers;
    struct origins *origins;

    struct table *by_pid;
    uint64_t last_program;
    struct user_names *user_names;
    struct environments *environments;
    struct ci_steps *ci_steps; /* NULL without a runner */
    struct input_store inputs;
};

struct task {
    struct tasks *owner;
    struct process_id id;
    struct process_id parent;
    uint64_t sandbox; /* its serial */
    uint64_t program;
    char *executable;
    char *directory;
    struct environment *environment; /* or NULL */
    struct inputs *inputs;           /* or NULL */
    bool makes_names;
    bool predates_watch;

    struct buffer args;        /* and variables, of an exec that is under way */
    struct strings shown_args; /* as its own exec was reported, if it has had one */
    uint64_t args_searched;    /* the sandbox's last_learned, when those were last searched */

    struct buffer environ; /* the unfinished end of what it is reading from /proc/PID/environ */
    const struct secret_variable *asked; /* the last getenv(), while it may be part of a listing */
};

/* tasks.c: replaces any task with the actor's pid. */
struct task *tasks_add(struct tasks *tasks, const struct actor *actor);

/* exec.c: reports FACT_EXEC. Returns whether the sensor must report the program's inputs. */
bool task_start_program(struct task *task, const struct actor *actor,
                        const struct program_start *start);

/* arguments.c: learns the secrets in the arguments, and fills in what the fact says of them. */
void task_describe_arguments(struct task *task, const struct actor *actor,
                             const struct program_start *start, struct exec_fact *fact,
                             struct sightings *sightings);

/* own_code.c: sets task->inputs for a new program. Returns whether its reads are needed. */
bool task_follow_inputs(struct task *task, const struct actor *actor,
                        const struct program_start *start, const struct exec_fact *exec);

/* survey.c: describes a process whose exec was not seen. */
void task_describe_from_proc(struct task *task, const struct actor *actor);

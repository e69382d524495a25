#include "observe/tasks/tasks.h"

#include "observe/tasks/ci_steps.h"
#include "observe/tasks/task.h"
#include "observe/tasks/user_names.h"

static void free_task(void *value)
{
    struct task *task = value;
    inputs_free(&task->inputs);
    environment_free(&task->environment);
    buffer_free(&task->args);
    strings_free(&task->shown_args);
    buffer_free(&task->environ);
    free(task->executable);
    free(task->directory);
    free(task);
}

struct tasks *tasks_new(const struct observer_shared *shared, struct sandboxes *sandboxes,
                        struct containers *containers, struct files *files, struct origins *origins,
                        bool has_runner)
{
    struct tasks *tasks = xalloc(sizeof(*tasks));
    tasks->shared = tasks->inputs.shared = shared;
    tasks->sandboxes = sandboxes;
    tasks->containers = containers;
    tasks->origins = origins;
    tasks->by_pid = table_named("stage_processes", table_new(TASKS_MAX, free_task));
    tasks->user_names = user_names_new();
    tasks->environments = environments_new(files);
    tasks->ci_steps = has_runner ? ci_steps_new(tasks->environments) : NULL;
    return tasks;
}

void tasks_free(struct tasks **tasks)
{
    struct tasks *taken = take_ptr(*tasks);
    if (!taken)
        return;
    table_free(&taken->by_pid);
    ci_steps_free(&taken->ci_steps);
    environments_free(&taken->environments);
    user_names_free(&taken->user_names);
    free(taken);
}

uint64_t tasks_evictions(const struct tasks *tasks)
{
    return table_evictions(tasks->by_pid);
}

void tasks_learn_environment(struct tasks *tasks, const struct actor *actor,
                             const struct program_start *start)
{
    struct environment *environment = environments_learn(
        tasks->environments, actor, start->environment, start->environment_len, start->directory);
    environment_free(&environment);
}

struct task *tasks_add(struct tasks *tasks, const struct actor *actor)
{
    struct task *task = xalloc(sizeof(*task));
    task->owner = tasks;
    task->id = actor->id;
    task->program = ++tasks->last_program;
    task->sandbox = actor->sandbox->serial;
    return table_put(tasks->by_pid, KEY(actor->id.pid), task);
}

struct task *tasks_find(const struct tasks *tasks, struct process_id id)
{
    struct task *task = table_get(tasks->by_pid, KEY(id.pid));
    return task && task->id.start == id.start ? task : NULL;
}

static bool begins_program(const struct event *event)
{
    return event->type == EVENT_ARGS || event->type == EVENT_EXEC;
}

/* A process that changes sandboxes takes its secrets along. */
static void move_in(const struct actor *actor, struct task *task)
{
    task->sandbox = actor->sandbox->serial;
    if (!task->environment)
        return;
    array_each(fingerprint, &task->environment->credentials)
        credential_share(actor, *fingerprint);
}

void tasks_follow_moves(struct tasks *tasks, const struct observed_sandbox *ending)
{
    table_each(entry, tasks->by_pid) {
        struct task *task = table_value(entry);
        if (task->sandbox != ending->serial)
            continue;
        struct actor actor = {.shared = tasks->shared,
                              .sandbox =
                                  sandboxes_of_process(tasks->sandboxes, (pid_t)task->id.pid),
                              .id = task->id};
        if (actor.sandbox && actor.sandbox != ending)
            move_in(&actor, task);
    }
}

struct task *tasks_of_event(struct tasks *tasks, const struct actor *actor,
                            const struct event *event)
{
    struct task *task = tasks_find(tasks, actor->id);
    if (!task && event->type == EVENT_EXIT)
        return NULL;
    if (task) {
        if (task->sandbox != actor->sandbox->serial && !begins_program(event))
            move_in(actor, task);
        return task;
    }
    task = tasks_add(tasks, actor);
    if (event->type != EVENT_FORK && !begins_program(event))
        task_describe_from_proc(task, actor);
    return task;
}

void task_on_fork(struct task *task, const struct actor *actor, const struct event *event)
{
    struct actor forker = *actor;
    forker.id = (struct process_id){event->process.parent_pid, event->process.parent_start};
    struct task *parent = tasks_find(task->owner, forker.id);
    if (!parent && forker.id.pid != actor->id.pid) {
        parent = tasks_add(task->owner, &forker);
        task_describe_from_proc(parent, &forker);
    }

    if (parent && !task->executable) {
        task->parent = forker.id;
        task->executable = xstrdup(parent->executable);
        task->directory = xstrdup(parent->directory);
        task->environment = environment_share(parent->environment);
        task->sandbox = parent->sandbox;
        task->inputs = inputs_share(parent->inputs);
        task->predates_watch = parent->predates_watch;
    }
    emit(actor, &(struct fact){.type = FACT_FORK, .fork = {forker.id}});
}

void task_on_exit(struct task *task, const struct actor *actor, const struct event *event)
{
    struct tasks *tasks = task->owner;
    emit(actor, &(struct fact){.type = FACT_EXIT, .exit = {event->process.status}});
    table_remove(tasks->by_pid, KEY(actor->id.pid));
    sandbox_note_exit(actor->sandbox);
    if (tasks->ci_steps)
        ci_steps_on_exit(tasks->ci_steps, actor);
}

const char *task_executable(const struct task *task)
{
    return task->executable;
}

const char *task_directory(const struct task *task)
{
    return task->directory;
}

uint64_t task_program(const struct task *task)
{
    return task->program;
}

bool task_predates_watch(const struct task *task)
{
    return task->predates_watch;
}

struct inputs *task_inputs(const struct task *task)
{
    return task->inputs;
}

bool task_makes_names(const struct task *task)
{
    return task->makes_names;
}

void task_note_made_name(struct task *task)
{
    task->makes_names = true;
}

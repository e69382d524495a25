/* From the events of an exec to FACT_EXEC. */
#include "observe/sandboxes/location.h"
#include "observe/sandboxes/setup.h"
#include "observe/tasks/ci_steps.h"
#include "observe/tasks/script.h"
#include "observe/tasks/task.h"
#include "observe/tasks/user_names.h"

/*
 * Twice what a sensor sends for one exec, since an earlier exec whose end was lost may come first.
 */
#define ARGS_MAX ((size_t)4 << 20)

void task_on_args(struct task *task, const struct event *event)
{
    if (task->args.len < ARGS_MAX)
        buffer_add(&task->args, event_data(event), event->data_size);
}

bool task_start_program(struct task *task, const struct actor *actor,
                        const struct program_start *start)
{
    const struct observer_shared *shared = actor->shared;
    struct tasks *tasks = task->owner;
    containers_set_up(tasks->containers, actor, start);
    sandbox_set_up(actor, start);
    _cleanup_(environment_free) struct environment *before = task->environment;
    task->environment = environments_learn(tasks->environments, actor, start->environment,
                                           start->environment_len, start->directory);
    task->sandbox = actor->sandbox->serial;
    task->asked = NULL;
    task->program = ++tasks->last_program;
    task->predates_watch = start->unseen && !shared->is_watching;
    task->makes_names = false;

    struct sightings sightings = {0};
    struct fact fact = {.type = FACT_EXEC, .exec = {.parent = start->parent, .uid = start->uid}};
    task_describe_arguments(task, actor, start, &fact.exec, &sightings);
    /*
     * The first watched exec ends the set-up. The processes that a survey finds are all part of it.
     */
    if (shared->is_watching)
        sandbox_set_sealed(actor->sandbox, true);

    fact.exec.fresh = start->fresh;
    _cleanup_free_ char *script = find_script(actor, start, &fact.exec.fresh);
    if (!fact.exec.fresh)
        location_describe(actor, start->executable, script, &fact.exec);
    fact.exec.script = safe_name(shared, script);
    fact.exec.executable = safe_name(shared, start->executable);
    fact.exec.directory = safe_name(shared, start->directory);
    fact.exec.container = containers_announce(tasks->containers, actor, start);
    fact.exec.user = safe_name(shared, user_names_get(tasks->user_names, start->uid));
    fact.exec.environment = (fingerprint_list)LIST_OF(&task->environment->credentials);
    fact.exec.opaque_env = environment_adds_blob(task->environment, before);
    emit(actor, &fact);
    array_free(&sightings);

    free(task->executable);
    free(task->directory);
    task->executable = xstrdup(start->executable);
    task->directory = xstrdup(start->directory);
    if (programs_match(&shared->rules->opaque_runtimes, start->executable, script))
        emit_gap(actor, "opaque_runtime", start->executable, 0);
    return task_follow_inputs(task, actor, start, &fact.exec);
}

void task_on_exec(struct task *task, const struct actor *actor, const struct event *event)
{
    _cleanup_(buffer_free) struct buffer text = task->args;
    task->args = (struct buffer){0};
    size_t total = event->process.total_size;
    if (text.len > total)
        buffer_drop_front(&text, text.len - total);

    size_t split = MIN(event->process.args_size, text.len);
    const char *args = buffer_text(&text), *environment = args + split;
    struct program_start start = {
        .parent = {event->process.parent_pid, event->process.parent_start},
        .executable = event_text(event, 0),
        .executable_id = &event->process.executable,
        .directory = event_text(event, 1),
        .args = args,
        .args_len = whole_strings(args, split),
        .environment = environment,
        .environment_len = whole_strings(environment, text.len - split),
        .cgroup = event->cgroup,
        .uid = event->uid,
        .fresh = event->flags & EVENT_FRESH,
    };
    if (task->owner->ci_steps && event->flags & EVENT_ROOT && !(event->flags & EVENT_BY_ENGINE))
        ci_steps_begin(task->owner->ci_steps, actor, environment, start.environment_len,
                       start.directory);
    if (task_start_program(task, actor, &start))
        actor->shared->sensor->interest->watch_inputs(actor->shared->sensor, event);
    if (text.len < total)
        emit_gap(actor, "exec_truncated", start.executable, 1);
}

#include "observe/stage/process.h"
#include "observe/stage/given.h"

#include <pwd.h>
#include <stdio.h>

#include "base/glob.h"
#include "observe/stage/files.h"
#include "observe/stage/location.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"
#include "observe/stage/step.h"
#include "system/user_files.h"

#define PROCESSES_MAX 65536
/* Twice what a sensor sends for one exec: the rest of one whose end was lost may come first. */
#define ARGS_MAX ((size_t)4 << 20)
#define USERS_CACHED 256

struct family *family_hold(struct process *process)
{
    if (!process->family)
        process->family = xmemdup(&(struct family){.living = 1}, sizeof(struct family));
    process->family->connections++;
    return process->family;
}

void family_release(struct family *family)
{
    if (family && !--family->connections && !family->living)
        free(family);
}

static void free_process(void *value)
{
    struct process *process = value;
    if (process->family && !--process->family->living && !process->family->connections)
        free(process->family);
    inputs_free(&process->inputs);
    given_free(&process->given);
    environment_free(&process->environment);
    buffer_free(&process->args);
    strings_free(&process->shown_args);
    buffer_free(&process->environ);
    free(process->executable);
    free(process->directory);
    free(process);
}

void observer_processes_init(struct observer *observer)
{
    observer->processes = table_named("stage_processes", table_new(PROCESSES_MAX, free_process));
    observer->users = table_new(USERS_CACHED, free);
    environments_init(observer);
}

struct process *process_add(const struct actor *actor)
{
    struct process *process = xalloc(sizeof(*process));
    process->id = actor->id;
    process->program = ++actor->observer->serial;
    process->sandbox = actor->sandbox->serial;
    return table_put(actor->observer->processes, KEY(actor->id.pid), process);
}

struct process *find_process(struct observer *observer, struct process_id id)
{
    struct process *process = table_get(observer->processes, KEY(id.pid));
    return process && process->id.start == id.start ? process : NULL;
}

static bool begins_program(const struct event *event)
{
    return event->type == EVENT_ARGS || event->type == EVENT_EXEC;
}

/* A process that changes sandboxes takes its secrets along. */
static void move_in(const struct actor *actor, struct process *process)
{
    process->sandbox = actor->sandbox->serial;
    if (!process->environment)
        return;
    array_each(fingerprint, &process->environment->credentials)
        vault_share(actor, *fingerprint);
}

void processes_follow_moves(struct observer *observer, const struct sandbox *ended)
{
    table_each(entry, observer->processes) {
        struct process *process = table_value(entry);
        if (process->sandbox != ended->serial)
            continue;
        struct actor actor = {observer, sandbox_of_process(observer, (pid_t)process->id.pid),
                              process->id};
        if (actor.sandbox && actor.sandbox != ended)
            move_in(&actor, process);
    }
}

struct process *process_of(const struct actor *actor, const struct event *event)
{
    struct process *process = find_process(actor->observer, actor->id);
    if (!process && event->type == EVENT_EXIT)
        return NULL;
    if (process) {
        if (process->sandbox != actor->sandbox->serial && !begins_program(event))
            move_in(actor, process);
        return process;
    }
    process = process_add(actor);
    if (event->type != EVENT_FORK && !begins_program(event))
        describe_from_proc(actor, process);
    return process;
}

void on_fork(const struct actor *actor, struct process *process, const struct event *event)
{
    struct actor elder = *actor;
    elder.id = (struct process_id){event->process.parent_pid, event->process.parent_start};
    struct process *parent = find_process(actor->observer, elder.id);
    if (!parent && elder.id.pid != actor->id.pid)
        describe_from_proc(&elder, parent = process_add(&elder));

    if (parent && !process->executable) {
        process->parent = elder.id;
        process->executable = xstrdup(parent->executable);
        process->directory = xstrdup(parent->directory);
        process->environment = environment_share(parent->environment);
        process->sandbox = parent->sandbox;
        process->inputs = inputs_share(parent->inputs);
        process->predates_watch = parent->predates_watch;
    }
    if (parent && parent->family && !process->family) {
        process->family = parent->family;
        process->family->living++;
    }
    emit(actor, &(struct fact){.type = FACT_FORK, .fork = {elder.id}});
}

void on_args(struct process *process, const struct event *event)
{
    if (process->args.len < ARGS_MAX)
        buffer_add(&process->args, event_data(event), event->data_size);
}

/* From the file alone: a lookup through NSS could wait for the network. */
static const char *user_name(struct observer *observer, uid_t uid)
{
    char *name = table_get(observer->users, KEY(uid));
    _cleanup_close_ int fd = name ? -1 : user_files_open((struct user_ids){0}, "/etc/passwd");
    FILE *file = fd < 0 ? NULL : fdopen(take_fd(fd), "r");
    if (file) {
        struct passwd *entry;
        while ((entry = fgetpwent(file)) && entry->pw_uid != uid)
            continue;
        name = table_put(observer->users, KEY(uid), xstrdup(entry ? entry->pw_name : ""));
        fclose(file);
    }
    return name && *name ? safe_name(observer, name) : NULL;
}

/* A launcher enters a sandbox with the host's root and an environment of its own. */
static bool is_launcher(const struct observer *observer, const struct program_start *start)
{
    static const char *const launchers[] = {"*/runc", "*/crun", "*/youki", "*/systemd-executor",
                                            "/memfd:*_cloned:*"};
    for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
        if (glob_text(launchers[i], start->executable))
            return true;
    }
    return start->unseen && observer->watching;
}

static void set_up(const struct actor *actor, const struct program_start *start)
{
    struct sandbox *sandbox = actor->sandbox;
    if (sandbox->hosts && !sandbox->provisional)
        return;
    bool launcher = is_launcher(actor->observer, start);
    if (sandbox->provisional && !launcher)
        sandbox_forget_set_up(actor->observer, sandbox);
    bool is_new = !sandbox->hosts;
    sandbox->provisional = launcher;
    sandbox_set_up(actor->observer, sandbox, (pid_t)actor->id.pid, start->environment,
                   start->environment_len);
    if (is_new && !launcher)
        sandbox_read_config_files(actor, start);
}

bool process_start(const struct actor *actor, struct process *process,
                   const struct program_start *start)
{
    struct observer *observer = actor->observer;
    set_up(actor, start);
    location_set_up(actor, start);
    _cleanup_(environment_free) struct environment *before = process->environment;
    process->environment =
        environment_learn(actor, start->environment, start->environment_len, start->directory);
    process->sandbox = actor->sandbox->serial;
    process->asked = NULL;
    process->program = ++observer->serial;
    process->predates_watch = start->unseen && !observer->watching;
    process->makes_names = false;

    struct sightings sightings = {0};
    struct fact fact = {.type = FACT_EXEC, .exec = {.parent = start->parent, .uid = start->uid}};
    describe_arguments(actor, process, start, &fact.exec, &sightings);
    /* The processes that a survey finds all belong to the set-up. */
    actor->sandbox->configured |= observer->watching;

    fact.exec.fresh = start->fresh;
    _cleanup_free_ char *script = find_script(actor, start, &fact.exec.fresh);
    if (!fact.exec.fresh)
        location_describe(actor, start->executable, script, &fact.exec);
    fact.exec.script = safe_name(observer, script);
    fact.exec.executable = safe_name(observer, start->executable);
    fact.exec.directory = safe_name(observer, start->directory);
    fact.exec.user = user_name(observer, start->uid);
    fact.exec.environment = (fingerprint_list)LIST_OF(&process->environment->credentials);
    fact.exec.opaque_env = environment_adds_blob(process->environment, before);
    emit(actor, &fact);
    array_free(&sightings);

    free(process->executable);
    free(process->directory);
    process->executable = xstrdup(start->executable);
    process->directory = xstrdup(start->directory);
    if (programs_match(&observer->rules->opaque_runtimes, start->executable, script))
        emit_gap(actor, "opaque_runtime", start->executable, 0);
    return follow_inputs(actor, process, start, &fact.exec);
}

void on_exec(const struct actor *actor, struct process *process, const struct event *event)
{
    _cleanup_(buffer_free) struct buffer text = process->args;
    process->args = (struct buffer){0};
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
        .uid = event->uid,
        .fresh = event->flags & EVENT_FRESH,
    };
    if (actor->observer->options.has_runner && event->flags & EVENT_ROOT)
        step_begin(actor, environment, start.environment_len, start.directory);
    if (process_start(actor, process, &start))
        actor->observer->sensor->interest->watch_inputs(actor->observer->sensor, event);
    given_start(actor, process, event);
    if (text.len < total)
        emit_gap(actor, "exec_truncated", start.executable, 1);
}

void on_exit_event(const struct actor *actor, const struct event *event)
{
    emit(actor, &(struct fact){.type = FACT_EXIT, .exit = {event->process.status}});
    table_remove(actor->observer->processes, KEY(actor->id.pid));
    actor->sandbox->had_exit = true;
    step_end(actor);
}

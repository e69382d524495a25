#include "observe/observer.h"

#include <sys/prctl.h>

#include "base/clock.h"
#include "base/log.h"
#include "observe/connections/connections.h"
#include "observe/connections/tapped.h"
#include "observe/containers/followed.h"
#include "observe/files/preread.h"
#include "observe/names/metadata_addresses.h"
#include "observe/sandboxes/name_service.h"
#include "observe/sandboxes/setup.h"

/*
 * Makes the observer's parts, hands each event to the part that understands it, and keeps the
 * clock.
 */

#define CHORES_EVERY (100 * MILLISECOND)

struct observer {
    struct observer_shared shared;
    struct sandboxes *sandboxes;
    struct containers *containers;
    struct followed *followed; /* NULL unless the watch follows a job's containers */
    struct files *files;
    struct origins *origins;
    struct tasks *tasks;
    struct connections *connections;
    struct tapped *tapped;

    uint64_t boot;       /* when the machine booted, since the epoch */
    uint64_t chores_due; /* CLOCK_BOOTTIME */
    uint64_t reported_evictions;
};

/*
 * Time only goes forward here, although events from different processors come slightly out of order
 * and the wall clock can be set back.
 */
static void set_time(struct observer *observer, uint64_t boottime)
{
    struct observer_clock *clock = &observer->shared.clock;
    clock->boottime = MAX(clock->boottime, boottime);
    clock->now = MAX(clock->now, observer->boot + boottime);
}

static void follow_wall_clock(struct observer *observer)
{
    uint64_t boot = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
    if (MAX(boot, observer->boot) - MIN(boot, observer->boot) > CHORES_EVERY)
        observer->boot = boot;
}

int observer_new(struct observer **out, const struct observer_options *options)
{
    if (prctl(PR_SET_DUMPABLE, 0))
        return log_errno(errno, "cannot keep secrets out of core dumps");

    struct observer *observer = xalloc(sizeof(*observer));
    struct observer_shared *shared = &observer->shared;
    *shared = (struct observer_shared){
        .rules = options->rules,
        .vault = vault_new(options->sensor->filter, options->fingerprint_key),
        .sensor = options->sensor,
        .egress = options->egress,
        .sink = fact_sink_new(options->handler, options->context),
        .has_one_sandbox = options->sandbox != NULL,
        .is_brokered = options->is_brokered,
    };
    follow_wall_clock(observer);
    set_time(observer, clock_read(CLOCK_BOOTTIME));
    shared->clock.began = shared->clock.now;
    redactor_set_rules(vault_redactor(shared->vault), options->rules);
    if (options->keeps_labels)
        redactor_keep_labels(vault_redactor(shared->vault));

    observer->sandboxes = sandboxes_new(shared, options->sandbox, options->sandbox_type);
    observer->containers = containers_new(shared);
    if (options->follows_containers)
        observer->followed = followed_new(observer->containers);
    observer->files = files_new(shared);
    observer->origins = origins_new(options->sensor);
    observer->tasks = tasks_new(shared, observer->sandboxes, observer->containers, observer->files,
                                observer->origins, options->has_runner);
    observer->connections =
        connections_new(shared, observer->sandboxes, observer->tasks, observer->origins,
                        observer->followed, options->masks_output);
    if (options->is_brokered)
        observer->tapped = tapped_new(observer->connections);
    observer_set_rules(observer, options->rules);
    *out = observer;
    return 0;
}

void observer_free(struct observer **observer)
{
    struct observer *taken = take_ptr(*observer);
    if (!taken)
        return;
    tapped_free(&taken->tapped);
    connections_free(&taken->connections);
    tasks_free(&taken->tasks);
    origins_free(&taken->origins);
    files_free(&taken->files);
    followed_free(&taken->followed);
    containers_free(&taken->containers);
    sandboxes_free(&taken->sandboxes);
    fact_sink_free(&taken->shared.sink);
    vault_free(&taken->shared.vault);
    free(taken);
}

static void begin_epoch(struct observed_sandbox *sandbox, _unused_ void *context)
{
    sandbox_begin_epoch(sandbox);
}

void observer_set_rules(struct observer *observer, const struct rules *rules)
{
    observer->shared.rules = rules;
    redactor_set_rules(vault_redactor(observer->shared.vault), rules);
    catalogue_watch_paths(files_catalogue(observer->files));
    metadata_watch_addresses(&observer->shared);
    sandboxes_each(observer->sandboxes, begin_epoch, NULL);
}

static void share_hosts(struct observed_sandbox *sandbox, void *shared)
{
    sandbox_share_hosts(&(struct actor){.shared = shared, .sandbox = sandbox});
}

void observer_repeat_findings(struct observer *observer)
{
    containers_share(observer->containers);
    sandboxes_each(observer->sandboxes, share_hosts, &observer->shared);
}

struct tapped *observer_tapped(const struct observer *observer)
{
    return observer->tapped;
}

const struct vault *observer_vault(const struct observer *observer)
{
    return observer->shared.vault;
}

char *observer_reveal_host(const struct observer *observer, const char *host)
{
    return redactor_reveal_host(vault_redactor(observer->shared.vault), host);
}

static void join(struct buffer *out, char *const *strings, size_t count)
{
    for (size_t i = 0; i < count && strings[i]; i++)
        buffer_add(out, strings[i], strlen(strings[i]) + 1);
}

void observer_prepare(struct observer *observer, const struct strings *environment,
                      char *const *args, const char *directory, uid_t uid, gid_t gid)
{
    struct actor actor = {.shared = &observer->shared,
                          .sandbox = sandboxes_only(observer->sandboxes)};
    if (!actor.sandbox)
        return;
    _cleanup_(buffer_free) struct buffer variables = {0};
    _cleanup_(buffer_free) struct buffer arguments = {0};
    join(&variables, environment->items, environment->count);
    join(&arguments, args, args ? SIZE_MAX : 0);
    struct program_start start = {.directory = directory,
                                  .environment = buffer_text(&variables),
                                  .environment_len = variables.len,
                                  .uid = uid};

    sandbox_set_up_ahead(&actor, &start);
    tasks_learn_environment(observer->tasks, &actor, &start);
    files_preread(observer->files, &actor, &start, gid);
    origins_learn_arguments(observer->origins, &actor, buffer_text(&arguments), arguments.len);
    sandbox_set_sealed(actor.sandbox, true);
}

void observer_listen(struct observer *observer, const struct discovery_listener *listener)
{
    observer->shared.listener = listener;
}

void observer_add_credential(struct observer *observer, uint64_t lease,
                             const struct finding *finding,
                             const struct credential_fact *description)
{
    tapped_add_credential(observer->tapped, lease, finding, description);
}

void observer_pass_credential(struct observer *observer, fingerprint_t fingerprint)
{
    credential_pass(
        &(struct actor){&observer->shared, .sandbox = sandboxes_only(observer->sandboxes)},
        fingerprint);
}

static void seal_if_set_up(struct observed_sandbox *sandbox, _unused_ void *context)
{
    if (sandbox->setup.is_taken)
        sandbox_set_sealed(sandbox, true);
}

void observer_survey(struct observer *observer)
{
    /* The sandboxes of `credtrace broker` are on other machines, and no event will come. */
    if (observer->tapped) {
        observer->shared.is_watching = true;
        sandbox_set_sealed(sandboxes_only(observer->sandboxes), true);
        return;
    }
    tasks_survey(observer->tasks);
    sandboxes_each(observer->sandboxes, seal_if_set_up, NULL);
}

static void on_blind_spot(const struct actor *actor, const struct task *task,
                          const struct event *event)
{
    static const char *const causes[] = {
        [BLIND_IO_URING] = "io_uring",          [BLIND_EXECUTABLE] = "unseen_executable",
        [BLIND_SENSOR] = "sensor_cut_off",      [BLIND_ABI] = "foreign_abi",
        [BLIND_RAW_CALLS] = "raw_system_calls", [BLIND_MEMORY_WRITE] = "memory_write",
    };
    const char *detail = event_text(event, 0);
    if (event->blind_spot < ARRAY_SIZE(causes))
        emit_gap(actor, causes[event->blind_spot], *detail ? detail : task_executable(task), 0);
}

static uint64_t dispatch(struct observer *observer, const struct actor *actor, struct task *task,
                         const struct event *event)
{
    switch (event->type) {
    case EVENT_FORK:
        task_on_fork(task, actor, event);
        connections_on_fork(observer->connections, actor, event);
        break;
    case EVENT_ARGS:
        task_on_args(task, event);
        break;
    case EVENT_EXEC:
        task_on_exec(task, actor, event);
        connections_on_exec(observer->connections, actor, event);
        break;
    case EVENT_EXIT:
        connections_on_exit(observer->connections, actor);
        if (observer->followed)
            followed_on_exit(observer->followed, actor);
        task_on_exit(task, actor, event);
        break;
    case EVENT_OPEN:
        files_on_open(observer->files, actor, event, task_directory(task));
        break;
    case EVENT_READ:
        if (event->file.source == SOURCE_FILE)
            files_on_read(observer->files, actor, event, task_program(task));
        else
            task_on_process_read(task, actor, event);
        break;
    case EVENT_LINK:
        files_on_link(observer->files, actor, event, task_directory(task));
        break;
    case EVENT_GETENV:
        task_on_getenv(task, actor, event);
        break;
    case EVENT_INPUT:
        task_on_input(task, actor, event);
        connections_on_input(observer->connections, actor, event);
        break;
    case EVENT_BLIND:
        on_blind_spot(actor, task, event);
        break;
    default:
        return connections_on_traffic(observer->connections, actor, event);
    }
    return 0;
}

static bool is_in_scope(struct observer *observer, const struct event *event)
{
    struct sensor *sensor = observer->shared.sensor;
    containers_of_cgroup(observer->containers, event->cgroup);
    if (!observer->followed || !(event->flags & EVENT_BY_ENGINE) ||
        followed_admits(observer->followed, event))
        return true;
    sensor->interest->disown(sensor, event);
    return false;
}

uint64_t observer_handle(struct observer *observer, const struct event *event)
{
    if (event->type == EVENT_CODE || event->type >= EVENT_TYPES)
        return 0;
    observer->shared.is_watching = true;
    set_time(observer, event->time);
    if (!is_in_scope(observer, event))
        return 0;

    struct actor actor = {
        .shared = &observer->shared,
        .sandbox = sandboxes_of_cgroup(observer->sandboxes, event->cgroup),
        .id = {event->pid, event->start},
        .uid = event->uid,
    };
    sandbox_note_event(actor.sandbox);
    struct task *task = tasks_of_event(observer->tasks, &actor, event);
    actor.is_marked = event->mark || (task && task_makes_names(task));
    task_redact_arguments_again(task, &actor);

    uint64_t learned = actor.sandbox->last_learned;
    uint64_t channel = task ? dispatch(observer, &actor, task, event) : 0;
    if (actor.sandbox->last_learned != learned)
        task_redact_arguments_again(tasks_find(observer->tasks, actor.id), &actor);
    fact_sink_drop_text(observer->shared.sink);
    return channel;
}

static void on_loss(const char *cause, uint64_t count, void *shared)
{
    emit_gap(&(struct actor){.shared = shared}, cause, NULL, count);
}

static void report_sensor_losses(struct observer_shared *shared)
{
    shared->sensor->source->report_losses(shared->sensor, on_loss, shared);
}

static void report_sandbox_losses(struct observed_sandbox *sandbox, void *shared)
{
    credentials_report_losses(&(struct actor){.shared = shared, .sandbox = sandbox});
}

static void report_losses(struct observer *observer)
{
    report_sensor_losses(&observer->shared);
    uint64_t evictions = tasks_evictions(observer->tasks) + files_evictions(observer->files);
    if (evictions > observer->reported_evictions)
        on_loss("stage_table_full", evictions - observer->reported_evictions, &observer->shared);
    observer->reported_evictions = evictions;
    sandboxes_each(observer->sandboxes, report_sandbox_losses, &observer->shared);
}

static void before_sandbox_ends(struct observed_sandbox *sandbox, void *tasks)
{
    tasks_follow_moves(tasks, sandbox);
}

uint64_t observer_tick(struct observer *observer, uint64_t boottime)
{
    set_time(observer, boottime);
    bool due = boottime >= observer->chores_due;
    if (due)
        observer->chores_due = boottime + CHORES_EVERY;
    if (due && !observer->shared.is_watching) {
        report_sensor_losses(&observer->shared);
    } else if (due) {
        connections_expire(observer->connections, boottime);
        report_losses(observer);
        sandboxes_end_empty(observer->sandboxes, boottime, before_sandbox_ends, observer->tasks);
        follow_wall_clock(observer);
    }
    fact_sink_drop_text(observer->shared.sink);
    return observer->shared.clock.now;
}

void observer_finish(struct observer *observer)
{
    set_time(observer, clock_read(CLOCK_BOOTTIME));
    connections_finish(observer->connections);
    if (observer->followed)
        followed_finish(
            observer->followed,
            &(struct actor){&observer->shared, .sandbox = sandboxes_only(observer->sandboxes)});
    report_losses(observer);
    fact_sink_drop_text(observer->shared.sink);
}

/* Hands each event to the part of the observer that understands it, and keeps the facts' clock. */
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/log.h"
#include "name_filter.h"
#include "observe/stage/connection.h"
#include "observe/stage/files.h"
#include "observe/stage/given.h"
#include "observe/stage/origins.h"
#include "observe/stage/process.h"
#include "observe/stage/redact.h"
#include "observe/stage/sandbox.h"
#include "observe/stage/step.h"
#include "observe/tasks/recent_files.h"

#define CHORES_EVERY (100 * MILLISECOND)

void emit(const struct actor *actor, struct fact *fact)
{
    struct observer *observer = actor->observer;
    if (actor->sandbox && !actor->sandbox->announced)
        sandbox_announce(observer, actor->sandbox);
    if (actor->sandbox && fact->type == FACT_CREDENTIAL)
        actor->sandbox->last_learned = ++observer->serial;
    fact->time = observer->time;
    fact->sandbox = actor->sandbox ? actor->sandbox->id : NULL;
    fact->process = actor->id;
    observer->options.handler(fact, observer->options.context);
}

void emit_gap(const struct actor *actor, const char *cause, const char *detail, uint64_t lost)
{
    struct gap_fact gap = {cause, safe_name(actor->observer, detail), lost};
    emit(actor, &(struct fact){.type = FACT_GAP, .gap = gap});
}

const char *keep_text(struct observer *observer, char *text)
{
    return *array_push(&observer->scratch) = text;
}

static void drop_scratch(struct observer *observer)
{
    while (observer->scratch.count)
        free(observer->scratch.items[--observer->scratch.count]);
}

uint64_t channel_number(const struct channel_id *id)
{
    return mix(mix(0, id->inode), (uint64_t)id->device << 32 | id->generation) ?: 1;
}

/* Events of different processors come slightly out of order, and the wall clock can be set back. */
static void set_time(struct observer *observer, uint64_t boottime)
{
    observer->boottime = observer->inputs.now = MAX(observer->boottime, boottime);
    observer->time = MAX(observer->time, observer->boot + boottime);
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
    observer->options = *options;
    observer->sensor = observer->inputs.sensor = options->sensor;
    follow_wall_clock(observer);
    set_time(observer, clock_read(CLOCK_BOOTTIME));
    observer->began = observer->time;

    vault_init(&observer->vault, options->sensor->filter, options->fingerprint_key);
    redactor_set_rules(observer->vault.redactor, options->rules);
    if (options->keeps_labels)
        redactor_keep_labels(observer->vault.redactor);
    sandboxes_init(observer);
    observer_processes_init(observer);
    files_init(observer);
    connections_init(observer);
    origins_init(observer);
    observer_set_rules(observer, options->rules);
    *out = observer;
    return 0;
}

void observer_set_rules(struct observer *observer, const struct rules *rules)
{
    observer->rules = rules;
    redactor_set_rules(observer->vault.redactor, rules);
    files_watch_catalogue(observer);
    metadata_watch_services(observer);
    table_each(entry, observer->sandboxes)
        sandbox_follow_rules(observer, table_value(entry));
}

void observer_repeat_hosts(struct observer *observer)
{
    table_each(entry, observer->sandboxes)
        sandbox_open_hosts(observer, table_value(entry));
}

const struct vault *observer_vault(const struct observer *observer)
{
    return &observer->vault;
}

void observer_free(struct observer **observer)
{
    struct observer *taken = take_ptr(*observer);
    if (!taken)
        return;
    struct table **tables[] = {
        &taken->waiting,   &taken->sessions, &taken->connections,   &taken->questions,
        &taken->pointed,   &taken->files,    &taken->processes,     &taken->environments,
        &taken->variables, &taken->cgroups,  &taken->sandboxes,     &taken->users,
        &taken->bindings,  &taken->hellos,   &taken->relayed_blobs, &taken->pieces,
        &taken->budgets,   &taken->moved,    &taken->stream_tokens,
    };
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        table_free(tables[i]);
    recent_files_free(&taken->recent_files);
    steps_free(&taken->steps);
    retries_free(&taken->retries);
    strings_free(&taken->unread_programs);
    vault_free(&taken->vault);
    strings_free(&taken->scratch);
    free(taken);
}

static void on_blind_spot(const struct actor *actor, const struct process *process,
                          const struct event *event)
{
    static const char *const causes[] = {
        [BLIND_IO_URING] = "io_uring",          [BLIND_EXECUTABLE] = "unseen_executable",
        [BLIND_SENSOR] = "sensor_cut_off",      [BLIND_ABI] = "foreign_abi",
        [BLIND_RAW_CALLS] = "raw_system_calls", [BLIND_MEMORY_WRITE] = "memory_write",
    };
    const char *detail = event_text(event, 0);
    if (event->blind_spot < ARRAY_SIZE(causes))
        emit_gap(actor, causes[event->blind_spot], *detail ? detail : process->executable, 0);
}

static uint64_t dispatch(const struct actor *actor, struct process *process,
                         const struct event *event)
{
    switch (event->type) {
    case EVENT_FORK:
        on_fork(actor, process, event);
        break;
    case EVENT_ARGS:
        on_args(process, event);
        break;
    case EVENT_EXEC:
        on_exec(actor, process, event);
        break;
    case EVENT_EXIT:
        connections_leave(actor, process);
        given_end(actor, process);
        on_exit_event(actor, event);
        break;
    case EVENT_OPEN:
        on_open(actor, process, event);
        break;
    case EVENT_READ:
        if (event->file.source == SOURCE_FILE)
            on_file_read(actor, process, event);
        else
            on_process_read(actor, process, event);
        break;
    case EVENT_LINK:
        on_link(actor, process, event);
        break;
    case EVENT_GETENV:
        on_getenv(actor, process, event);
        break;
    case EVENT_INPUT:
        on_input(actor, process, event);
        break;
    case EVENT_BLIND:
        on_blind_spot(actor, process, event);
        break;
    default:
        return on_traffic(actor, process, event);
    }
    return 0;
}

uint64_t observer_handle(struct observer *observer, const struct event *event)
{
    if (event->type == EVENT_CODE || event->type >= EVENT_TYPES)
        return 0;
    observer->watching = true;
    observer->uid = event->uid;
    observer->marked = event->mark != 0;
    set_time(observer, event->time);

    struct actor actor = {
        observer, sandbox_of(observer, event->cgroup), {event->pid, event->start}};
    actor.sandbox->empty_since = 0;
    struct process *process = process_of(&actor, event);
    observer->marked |= process && process->makes_names;
    arguments_redact_again(&actor, process);
    uint64_t learned = actor.sandbox->last_learned;
    uint64_t channel = process ? dispatch(&actor, process, event) : 0;
    if (actor.sandbox->last_learned != learned)
        arguments_redact_again(&actor, find_process(observer, actor.id));
    drop_scratch(observer);
    return channel;
}

static void on_loss(const char *cause, uint64_t count, void *context)
{
    emit_gap(&(struct actor){.observer = context}, cause, NULL, count);
}

static void report_losses(struct observer *observer)
{
    observer->sensor->source->report_losses(observer->sensor, on_loss, observer);
    uint64_t evictions = table_evictions(observer->processes) + table_evictions(observer->files);
    if (evictions > observer->reported_evictions)
        on_loss("stage_table_full", evictions - observer->reported_evictions, observer);
    observer->reported_evictions = evictions;

    table_each(entry, observer->sandboxes)
        vault_report_evictions(observer, table_value(entry));
}

uint64_t observer_tick(struct observer *observer, uint64_t boottime)
{
    set_time(observer, boottime);
    bool due = boottime >= observer->chores_due;
    if (due)
        observer->chores_due = boottime + CHORES_EVERY;
    if (due && !observer->watching) {
        observer->sensor->source->report_losses(observer->sensor, on_loss, observer);
    } else if (due) {
        connections_expire(observer, boottime);
        report_losses(observer);
        sandboxes_end_empty(observer, boottime);
        follow_wall_clock(observer);
    }
    drop_scratch(observer);
    return observer->time;
}

void observer_finish(struct observer *observer)
{
    set_time(observer, clock_read(CLOCK_BOOTTIME));
    connections_finish(observer);
    report_losses(observer);
    drop_scratch(observer);
}

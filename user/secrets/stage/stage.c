/* Hands each event to the part of the stage that understands it, and keeps the facts' clock. */
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/log.h"
#include "name_filter.h"
#include "observe/tasks/recent_files.h"
#include "secrets/stage/connection.h"
#include "secrets/stage/files.h"
#include "secrets/stage/given.h"
#include "secrets/stage/origins.h"
#include "secrets/stage/process.h"
#include "secrets/stage/redact.h"
#include "secrets/stage/sandbox.h"
#include "secrets/stage/step.h"

#define CHORES_EVERY (100 * MILLISECOND)

void emit(const struct actor *actor, struct fact *fact)
{
    struct stage *stage = actor->stage;
    if (actor->sandbox && !actor->sandbox->announced)
        sandbox_announce(stage, actor->sandbox);
    if (actor->sandbox && fact->type == FACT_CREDENTIAL)
        actor->sandbox->last_learned = ++stage->serial;
    fact->time = stage->time;
    fact->sandbox = actor->sandbox ? actor->sandbox->id : NULL;
    fact->process = actor->id;
    stage->options.handler(fact, stage->options.context);
}

void emit_gap(const struct actor *actor, const char *cause, const char *detail, uint64_t lost)
{
    struct gap_fact gap = {cause, safe_name(actor->stage, detail), lost};
    emit(actor, &(struct fact){.type = FACT_GAP, .gap = gap});
}

const char *keep_text(struct stage *stage, char *text)
{
    return *array_push(&stage->scratch) = text;
}

static void drop_scratch(struct stage *stage)
{
    while (stage->scratch.count)
        free(stage->scratch.items[--stage->scratch.count]);
}

uint64_t channel_number(const struct channel_id *id)
{
    return mix(mix(0, id->inode), (uint64_t)id->device << 32 | id->generation) ?: 1;
}

/* Events of different processors come slightly out of order, and the wall clock can be set back. */
static void set_time(struct stage *stage, uint64_t boottime)
{
    stage->boottime = stage->inputs.now = MAX(stage->boottime, boottime);
    stage->time = MAX(stage->time, stage->boot + boottime);
}

static void follow_wall_clock(struct stage *stage)
{
    uint64_t boot = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME);
    if (MAX(boot, stage->boot) - MIN(boot, stage->boot) > CHORES_EVERY)
        stage->boot = boot;
}

int stage_new(struct stage **out, const struct stage_options *options)
{
    if (prctl(PR_SET_DUMPABLE, 0))
        return log_errno(errno, "cannot keep secrets out of core dumps");

    struct stage *stage = xalloc(sizeof(*stage));
    stage->options = *options;
    stage->sensor = stage->inputs.sensor = options->sensor;
    follow_wall_clock(stage);
    set_time(stage, clock_read(CLOCK_BOOTTIME));
    stage->began = stage->time;

    vault_init(&stage->vault, options->sensor->filter, options->fingerprint_key);
    redactor_set_rules(stage->vault.redactor, options->rules);
    if (options->keeps_labels)
        redactor_keep_labels(stage->vault.redactor);
    sandboxes_init(stage);
    stage_processes_init(stage);
    files_init(stage);
    connections_init(stage);
    origins_init(stage);
    stage_set_rules(stage, options->rules);
    *out = stage;
    return 0;
}

void stage_set_rules(struct stage *stage, const struct rules *rules)
{
    stage->rules = rules;
    redactor_set_rules(stage->vault.redactor, rules);
    if (stage->options.is_leak)
        enforcer_allow(stage->options.enforcer, &rules->allow, rules_group(rules, "internal"));
    files_watch_catalogue(stage);
    metadata_watch_services(stage);
    table_each(entry, stage->sandboxes)
        sandbox_follow_rules(stage, table_value(entry));
    if (stage->options.is_leak)
        enforcer_close_rest(stage->options.enforcer);
}

void stage_free(struct stage **stage)
{
    struct stage *taken = take_ptr(*stage);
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

uint64_t stage_handle(struct stage *stage, const struct event *event)
{
    if (event->type == EVENT_CODE || event->type >= EVENT_TYPES)
        return 0;
    stage->watching = true;
    stage->uid = event->uid;
    stage->marked = event->mark != 0;
    set_time(stage, event->time);

    struct actor actor = {stage, sandbox_of(stage, event->cgroup), {event->pid, event->start}};
    actor.sandbox->empty_since = 0;
    struct process *process = process_of(&actor, event);
    stage->marked |= process && process->makes_names;
    arguments_redact_again(&actor, process);
    uint64_t learned = actor.sandbox->last_learned;
    uint64_t channel = process ? dispatch(&actor, process, event) : 0;
    if (actor.sandbox->last_learned != learned)
        arguments_redact_again(&actor, find_process(stage, actor.id));
    drop_scratch(stage);
    return channel;
}

static void on_loss(const char *cause, uint64_t count, void *context)
{
    emit_gap(&(struct actor){.stage = context}, cause, NULL, count);
}

static void report_losses(struct stage *stage)
{
    stage->sensor->source->report_losses(stage->sensor, on_loss, stage);
    uint64_t evictions = table_evictions(stage->processes) + table_evictions(stage->files);
    if (evictions > stage->reported_evictions)
        on_loss("stage_table_full", evictions - stage->reported_evictions, stage);
    stage->reported_evictions = evictions;

    table_each(entry, stage->sandboxes)
        vault_report_evictions(stage, table_value(entry));
}

uint64_t stage_tick(struct stage *stage, uint64_t boottime)
{
    set_time(stage, boottime);
    bool due = boottime >= stage->chores_due;
    if (due)
        stage->chores_due = boottime + CHORES_EVERY;
    if (due && !stage->watching) {
        stage->sensor->source->report_losses(stage->sensor, on_loss, stage);
    } else if (due) {
        connections_expire(stage, boottime);
        report_losses(stage);
        sandboxes_end_empty(stage, boottime);
        follow_wall_clock(stage);
    }
    drop_scratch(stage);
    return stage->time;
}

void stage_finish(struct stage *stage)
{
    set_time(stage, clock_read(CLOCK_BOOTTIME));
    connections_finish(stage);
    report_losses(stage);
    drop_scratch(stage);
}

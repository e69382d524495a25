#include "engine/engine.h"

#include "base/text.h"
#include "engine/detect/detector.h"
#include "engine/exits/exits.h"
#include "engine/flow/channel.h"
#include "engine/flow/flow.h"
#include "engine/flow/passage.h"
#include "engine/incidents/incident.h"
#include "engine/incidents/summary.h"
#include "engine/store/hash.h"

struct engine *engine_new(const struct rules *rules, const struct engine_handler *handler)
{
    struct engine *engine = xalloc(sizeof(*engine));
    engine->rules = rules;
    engine->detector = detector_new(rules);
    engine->handler = *handler;
    engine->sandboxes = table_named("engine_sandboxes", table_new(MAX_SANDBOXES, sandbox_free));
    engine->channels = table_new(SIZE_MAX, NULL);
    engine->outside = sandbox_new(NULL, &engine->ledger, 0);
    processes_init(&engine->processes);
    return engine;
}

void engine_free(struct engine **engine)
{
    struct engine *taken = take_ptr(*engine);
    if (!taken)
        return;
    table_free(&taken->sandboxes);
    sandbox_free(taken->outside);
    table_free(&taken->channels);
    processes_free(&taken->processes);
    timers_free(&taken->timers);
    detector_free(&taken->detector);
    ledger_free(&taken->ledger);
    free(taken);
}

/* Raises what is due by a time. The clock moves to each deadline on the way if it runs. */
static void flush_until(struct engine *engine, uint64_t time, bool clock_runs)
{
    for (struct timer *timer; (timer = timers_first(&engine->timers)) && timer->due <= time;) {
        if (clock_runs)
            engine->now = MAX(engine->now, timer->due);
        incident_flush(engine, container_of(timer, struct incident, timer), timer->due);
    }
}

/* A flow that is still in doubt holds no rule, and is left to the new ones. */
void engine_set_rules(struct engine *engine, const struct rules *rules)
{
    flush_until(engine, engine->now + FLOW_DELAY, false);
    detector_free(&engine->detector);
    engine->rules = rules;
    engine->detector = detector_new(rules);
    table_each(entry, engine->sandboxes)
        sandbox_give_homes(table_value(entry), rules);
}

void engine_advance(struct engine *engine, uint64_t time)
{
    flush_until(engine, time, true);
}

uint64_t engine_deadline(const struct engine *engine)
{
    const struct timer *timer = timers_first(&engine->timers);
    return timer ? timer->due : NEVER;
}

static void end_sandbox(struct engine *engine, struct sandbox *sandbox)
{
    incidents_close(engine, sandbox);
    if (sandbox == engine->outside)
        return;
    emit_sandbox_summary(engine, sandbox);
    channels_bequeath(sandbox, engine->outside);
    engine->latest = NULL;
    table_remove(engine->sandboxes, TEXT_KEY(sandbox->id));
}

static struct sandbox *enter_sandbox(struct engine *engine, const char *id)
{
    if (!id)
        return engine->outside;
    if (engine->latest && text_equal(engine->latest->id, id))
        return engine->latest;

    struct sandbox *sandbox = table_get(engine->sandboxes, TEXT_KEY(id));
    if (sandbox)
        return engine->latest = sandbox;
    if (table_count(engine->sandboxes) == MAX_SANDBOXES) {
        struct sandbox *idlest = table_value(table_first(engine->sandboxes));
        ledger_add_loss(&idlest->ledger, "sandboxes_evicted", 1);
        end_sandbox(engine, idlest);
    }
    engine->sandboxes_seen++;
    sandbox = sandbox_new(id, &engine->ledger, engine->now);
    sandbox->serial = engine->sandboxes_seen;
    array_each(reason, &engine->outside->ledger.blind_spots)
        strings_add(&sandbox->ledger.blind_spots, *reason);
    return engine->latest = table_put(engine->sandboxes, TEXT_KEY(id), sandbox);
}

static struct process *enter_process(struct engine *engine, struct sandbox *sandbox,
                                     struct process_id id)
{
    uint64_t evictions = table_evictions(engine->processes.table);
    bool is_new;
    struct process *process = processes_get(&engine->processes, id, &is_new);
    if (is_new && id.pid)
        ledger_count(&sandbox->ledger, processes, 1);
    else if (id.pid && sandbox != engine->outside && process->sandbox != sandbox->serial)
        sandbox->ledger.processes++; /* it has moved, and the whole watch has counted it */
    if (sandbox != engine->outside)
        process->sandbox = sandbox->serial;
    if (table_evictions(engine->processes.table) != evictions)
        ledger_add_loss(&sandbox->ledger, "processes_evicted", 1);
    mark_prune(&process->mark, engine->now);
    return process;
}

static void add_gap(struct engine *engine, struct sandbox *sandbox, const struct gap_fact *gap)
{
    ledger_add_gap(&engine->ledger, gap);
    ledger_add_gap(&sandbox->ledger, gap);
    if (sandbox != engine->outside)
        return;
    table_each(entry, engine->sandboxes)
        ledger_add_gap(&((struct sandbox *)table_value(entry))->ledger, gap);
}

static void end_watch(struct engine *engine, int32_t status)
{
    flush_until(engine, NEVER, false);
    if (engine->sandboxes_seen > 1) {
        table_each(entry, engine->sandboxes)
            emit_sandbox_summary(engine, table_value(entry));
    }
    emit_final_summary(engine, status);
}

static void apply(const struct scene *scene, const struct fact *fact)
{
    struct engine *engine = scene->engine;
    switch (fact->type) {
    case FACT_START:
        engine->watch = hash_text(0, fact->start.id);
        engine->ledger.started = fact->time;
        break;
    case FACT_SANDBOX:
        sandbox_describe(scene->sandbox, &fact->new_sandbox);
        break;
    case FACT_CREDENTIAL:
        sandbox_learn_credential(scene->sandbox, engine->rules, &fact->credential);
        break;
    case FACT_NAME:
        sandbox_learn_name(scene->sandbox, &fact->name);
        break;
    case FACT_FORK:
        process_fork(scene->process, &engine->processes, &fact->fork);
        break;
    case FACT_EXEC:
        sandbox_note_start(scene->sandbox, engine->rules, fact->exec.directory);
        passage_exec(scene, &fact->exec);
        process_exec(scene->process, &engine->processes, &fact->exec);
        break;
    case FACT_ARGS:
        lineage_replace_args(scene->process->lineage, &fact->new_args.args);
        break;
    case FACT_READ:
        flow_read(scene, &fact->read);
        break;
    case FACT_GETENV:
        flow_getenv(scene, &fact->getenv);
        break;
    case FACT_PUT:
        passage_put(scene, &fact->channel);
        break;
    case FACT_TAKE:
        passage_take(scene, &fact->channel);
        break;
    case FACT_RESET:
        channel_remove(engine->channels, fact->channel.channel);
        break;
    case FACT_GAP:
        add_gap(engine, scene->sandbox, &fact->gap);
        break;
    default:
        break;
    }
}

/* What a fact ends is still there while the rules look at it. */
static void conclude(const struct scene *scene, const struct fact *fact)
{
    if (fact->type == FACT_EXIT) {
        incidents_end_doubt(scene);
        detect_exit(scene);
        processes_retire(&scene->engine->processes, fact->process);
    } else if (fact->type == FACT_SANDBOX_END) {
        end_sandbox(scene->engine, scene->sandbox);
    } else if (fact->type == FACT_END) {
        end_watch(scene->engine, fact->end.status);
    }
}

static bool is_about_exit(enum fact_type type)
{
    return type == FACT_CONNECT || type == FACT_SEND || type == FACT_SENT || type == FACT_BLOCK;
}

void engine_feed(struct engine *engine, const struct fact *fact)
{
    flush_until(engine, fact->time, true);
    engine->now = MAX(engine->now, fact->time);

    struct scene scene = {engine, enter_sandbox(engine, fact->sandbox), NULL};
    incidents_make_room(engine, scene.sandbox);
    scene.process = enter_process(engine, scene.sandbox, fact->process);
    ledger_count(&scene.sandbox->ledger, facts, 1);

    if (is_about_exit(fact->type)) {
        exits_handle(&scene, fact);
        return;
    }
    apply(&scene, fact);
    detect_fact(&scene, fact);
    conclude(&scene, fact);
}

/* Puts the engine's parts together, and hands each fact to the parts that it concerns. */
#include "engine/engine.h"

#include "base/slice.h"
#include "base/text.h"
#include "engine/common/hash.h"
#include "engine/exits/exits.h"
#include "engine/flow/flow.h"
#include "engine/flow/propagation.h"
#include "engine/summary.h"

static struct engine_sandbox *engine_sandbox_new(struct engine *engine, const char *id)
{
    struct engine_sandbox *sandbox = xalloc(sizeof(*sandbox));
    sandbox_init(&sandbox->known, id, &engine->totals, engine->env.now);
    channels_init(&sandbox->channels, &engine->channels, &sandbox->known.totals);
    detector_init(&sandbox->detector, &engine->env, &engine->rule_index,
                  (struct match_handler){incident_add_alert, &sandbox->incidents});
    incidents_init(&sandbox->incidents, &engine->queue, &sandbox->known, &sandbox->detector);
    return sandbox;
}

static void engine_sandbox_free(void *value)
{
    struct engine_sandbox *sandbox = value;
    incidents_free(&sandbox->incidents);
    detector_free(&sandbox->detector);
    channels_free(&sandbox->channels);
    sandbox_free(&sandbox->known);
    free(sandbox);
}

struct engine *engine_new(const struct rules *rules, const struct engine_handler *handler)
{
    struct engine *engine = xalloc(sizeof(*engine));
    engine->env.rules = rules;
    engine->handler = *handler;
    engine->queue = (struct incident_queue){
        .env = &engine->env, .processes = &engine->processes, .handler = &engine->handler};
    rule_index_init(&engine->rule_index, rules);
    channel_index_init(&engine->channels, &engine->processes);
    engine->sandboxes =
        table_named("engine_sandboxes", table_new(MAX_SANDBOXES, engine_sandbox_free));
    engine->outside = engine_sandbox_new(engine, NULL);
    processes_init(&engine->processes);
    return engine;
}

void engine_free(struct engine **engine)
{
    struct engine *taken = take_ptr(*engine);
    if (!taken)
        return;
    table_free(&taken->sandboxes);
    engine_sandbox_free(taken->outside);
    channel_index_free(&taken->channels);
    processes_free(&taken->processes);
    incident_queue_free(&taken->queue);
    rule_index_free(&taken->rule_index);
    totals_free(&taken->totals);
    free(taken);
}

/* Raises what is due by a time. With clock_runs, the clock moves to each deadline on the way. */
static void flush_until(struct engine *engine, uint64_t time, bool clock_runs)
{
    for (uint64_t due; (due = engine_deadline(engine)) != NEVER && due <= time;) {
        if (clock_runs)
            engine->env.now = MAX(engine->env.now, due);
        incident_queue_flush_first(&engine->queue);
    }
}

/*
 * Pending alerts point into the old rules, so they are raised first. Leaks with a longer delay
 * point to no rule yet, and the new rules will judge them.
 */
void engine_set_rules(struct engine *engine, const struct rules *rules)
{
    flush_until(engine, engine->env.now + FLOW_DELAY, false);
    engine->env.rules = rules;
    rule_index_free(&engine->rule_index);
    rule_index_init(&engine->rule_index, rules);
    table_each(entry, engine->sandboxes) {
        struct engine_sandbox *sandbox = table_value(entry);
        credential_store_give_homes(&sandbox->known.credentials, rules);
        container_set_apply_rules(&sandbox->known.containers, rules);
    }
}

void engine_advance(struct engine *engine, uint64_t time)
{
    flush_until(engine, time, true);
}

uint64_t engine_deadline(const struct engine *engine)
{
    return incident_queue_deadline(&engine->queue);
}

static void end_sandbox(struct engine *engine, struct engine_sandbox *sandbox)
{
    incidents_close(&sandbox->incidents);
    if (sandbox == engine->outside)
        return;
    emit_sandbox_summary(engine, &sandbox->known);
    channels_hand_over_files(&sandbox->channels, &engine->outside->channels);
    engine->latest = NULL;
    table_remove(engine->sandboxes, TEXT_KEY(sandbox->known.id));
}

static struct engine_sandbox *add_sandbox(struct engine *engine, const char *id)
{
    if (table_count(engine->sandboxes) == MAX_SANDBOXES) {
        struct engine_sandbox *idlest = table_value(table_first(engine->sandboxes));
        totals_add_loss(&idlest->known.totals, "sandboxes_evicted", 1);
        end_sandbox(engine, idlest);
    }
    struct engine_sandbox *sandbox = engine_sandbox_new(engine, id);
    sandbox->serial = ++engine->sandboxes_seen;
    /* A blind spot that named no sandbox still holds, so it applies to later sandboxes too. */
    array_each(reason, &engine->outside->known.totals.blind_spots)
        strings_add(&sandbox->known.totals.blind_spots, *reason);
    return table_put(engine->sandboxes, TEXT_KEY(id), sandbox);
}

static struct engine_sandbox *enter_sandbox(struct engine *engine, const char *id)
{
    if (!id)
        return engine->outside;
    if (!engine->latest || !text_equal(engine->latest->known.id, id))
        engine->latest = table_get(engine->sandboxes, TEXT_KEY(id)) ?: add_sandbox(engine, id);
    return engine->latest;
}

/*
 * All sandboxes share the table of processes. The loss counts against the sandbox that filled it,
 * and against the one that loses the process, whose leaks could now go unnoticed.
 */
static void count_eviction(struct engine *engine, struct engine_sandbox *cause,
                           const struct process *evicted)
{
    static const struct gap_fact loss = {.cause = "processes_evicted", .lost = 1};
    totals_add_loss(&cause->known.totals, loss.cause, loss.lost);
    if (!evicted->sandbox || evicted->sandbox == cause->serial)
        return;
    table_each(entry, engine->sandboxes) {
        struct engine_sandbox *sandbox = table_value(entry);
        if (sandbox->serial == evicted->sandbox)
            totals_add_gap(&sandbox->known.totals, &loss);
    }
}

static struct process *enter_process(struct engine *engine, struct engine_sandbox *sandbox,
                                     struct process_id id)
{
    struct totals *totals = &sandbox->known.totals;
    const struct process *evicted = processes_to_evict(&engine->processes, id);
    if (evicted)
        count_eviction(engine, sandbox, evicted);

    bool is_new;
    struct process *process = processes_get(&engine->processes, id, &is_new);
    if (is_new && id.pid)
        totals_count(totals, processes, 1);
    else if (id.pid && sandbox != engine->outside && process->sandbox != sandbox->serial)
        totals->processes++; /* it moved here, so the whole watch has counted it already */
    if (sandbox != engine->outside)
        process->sandbox = sandbox->serial;
    mark_prune(&process->mark, engine->env.now);
    return process;
}

/*
 * The broker reads all that a program sends, even one that no sensor can see. What else such a
 * program does matters only if there is a real secret for it to print.
 */
static bool is_covered_by_broker(const struct engine_sandbox *sandbox, const struct gap_fact *gap)
{
    const struct credential_store *store = &sandbox->known.credentials;
    return store->is_brokered &&
           slice_is_any(slice_of(gap->cause),
                        "unseen_executable|raw_system_calls|io_uring|foreign_abi|proxy_command|"
                        "message_unsent") &&
           !credential_store_has_real(store);
}

/* A gap that names no sandbox concerns all of them. */
static void add_gap(struct engine *engine, struct engine_sandbox *sandbox,
                    const struct gap_fact *gap)
{
    bool is_covered = is_covered_by_broker(sandbox, gap);
    if (sandbox == engine->outside) {
        is_covered = table_count(engine->sandboxes);
        table_each(entry, engine->sandboxes) {
            struct engine_sandbox *each = table_value(entry);
            if (is_covered_by_broker(each, gap))
                continue;
            is_covered = false;
            totals_add_gap(&each->known.totals, gap);
        }
    }
    if (is_covered)
        return;
    totals_add_gap(&engine->totals, gap);
    totals_add_gap(&sandbox->known.totals, gap);
}

static void end_watch(struct engine *engine, int32_t status)
{
    flush_until(engine, NEVER, false);
    if (engine->sandboxes_seen > 1) {
        table_each(entry, engine->sandboxes) {
            const struct engine_sandbox *sandbox = table_value(entry);
            emit_sandbox_summary(engine, &sandbox->known);
        }
    }
    emit_final_summary(engine, status);
}

/* Updates what the engine knows, before the rules look at the fact. */
static void apply(struct engine *engine, struct engine_sandbox *sandbox,
                  const struct fact_context *context, const struct fact *fact)
{
    switch (fact->type) {
    case FACT_START:
        engine->env.watch_id = hash_text(0, fact->start.id);
        engine->totals.started = fact->time;
        break;
    case FACT_SANDBOX:
        sandbox_describe(&sandbox->known, &fact->new_sandbox);
        break;
    case FACT_CONTAINER:
        container_set_learn(&sandbox->known.containers, context->rules, &fact->container);
        break;
    case FACT_CREDENTIAL:
        credential_store_learn(&sandbox->known.credentials, context->rules, &fact->credential);
        break;
    case FACT_NAME:
        resolved_names_learn(&sandbox->known.names, &fact->name);
        break;
    case FACT_FORK:
        process_fork(context->process, &engine->processes, &fact->fork);
        break;
    case FACT_EXEC:
        sandbox_note_start(&sandbox->known, context->rules, fact->exec.directory);
        propagate_exec(context, &fact->exec);
        process_exec(context->process, &engine->processes, &fact->exec);
        break;
    case FACT_ARGS:
        lineage_replace_args(context->process->lineage, &fact->new_args.args);
        break;
    case FACT_READ:
        flow_read(&engine->channels, context, &fact->read);
        break;
    case FACT_GETENV:
        flow_getenv(context, &fact->getenv);
        break;
    case FACT_PUT:
        propagate_put(&sandbox->channels, context, &fact->channel);
        break;
    case FACT_TAKE:
        propagate_take(&engine->channels, context, &fact->channel);
        break;
    case FACT_RESET:
        channel_remove(&engine->channels, fact->channel.channel);
        break;
    case FACT_GAP:
        add_gap(engine, sandbox, &fact->gap);
        break;
    default:
        break;
    }
}

/* Ends a process, a sandbox or the watch. This comes after the rules, which still need to see it.
 */
static void conclude(struct engine *engine, struct engine_sandbox *sandbox,
                     const struct fact_context *context, const struct fact *fact)
{
    if (fact->type == FACT_EXIT) {
        incidents_end_deferral(&sandbox->incidents, context);
        detector_forget_process(&sandbox->detector, context->process);
        processes_retire(&engine->processes, fact->process);
    } else if (fact->type == FACT_SANDBOX_END) {
        end_sandbox(engine, sandbox);
    } else if (fact->type == FACT_END) {
        end_watch(engine, fact->end.status);
    }
}

static bool is_about_exit(enum fact_type type)
{
    return type == FACT_CONNECT || type == FACT_SEND || type == FACT_SENT || type == FACT_BLOCK ||
           type == FACT_REQUEST;
}

void engine_feed(struct engine *engine, const struct fact *fact)
{
    flush_until(engine, fact->time, true);
    engine->env.now = MAX(engine->env.now, fact->time);

    struct engine_sandbox *sandbox = enter_sandbox(engine, fact->sandbox);
    incidents_make_room(&sandbox->incidents);
    struct fact_context context =
        engine_context(engine, sandbox, enter_process(engine, sandbox, fact->process));
    totals_count(&sandbox->known.totals, facts, 1);

    if (is_about_exit(fact->type)) {
        exits_handle(&sandbox->detector, &sandbox->incidents, &context, fact);
        return;
    }
    apply(engine, sandbox, &context, fact);
    detect_fact(&sandbox->detector, &context, fact);
    conclude(engine, sandbox, &context, fact);
}

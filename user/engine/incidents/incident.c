#include "engine/incidents/incident.h"

#include "engine/common/hash.h"
#include "engine/destinations/dns_query.h"

#define MAX_DEFERRED 16
#define PROMPT_VALUE_ALERTS 2

/*
 * One small send can be a flow leak of a thousand credentials, and the rules look at each. This
 * limit keeps watched code from using that to stall the engine.
 */
static const struct rate naming_rate = {200000, 100 * MICROSECOND};

static void incident_free(void *value)
{
    struct incident *incident = value;
    array_each(leak, &incident->leaks)
        leak_free(leak);
    array_each(pending, &incident->alerts)
        pending_alert_free(pending);
    array_free(&incident->leaks);
    array_free(&incident->alerts);
    array_free(&incident->notes);
    saved_destination_free(&incident->where);
    lineage_unref(&incident->lineage);
    free(incident);
}

void incidents_init(struct incidents *incidents, struct incident_queue *queue,
                    struct sandbox *sandbox, struct detector *detector)
{
    *incidents = (struct incidents){
        .by_key = table_named("engine_incidents", table_new(MAX_INCIDENTS, incident_free)),
        .queue = queue,
        .sandbox = sandbox,
        .detector = detector,
    };
}

void incidents_free(struct incidents *incidents)
{
    table_free(&incidents->by_key);
}

static struct incident_key key_of(const struct lineage *lineage, const struct destination *to)
{
    return (struct incident_key){lineage->id, to ? destination_key(to) : 0};
}

static struct incident *find_or_add(struct incidents *incidents, struct lineage *lineage,
                                    const struct destination *to)
{
    uint64_t now = incidents->queue->env->now;
    struct incident_key key = key_of(lineage, to);
    struct incident *incident = table_get(incidents->by_key, KEY(key));
    if (incident && (incident->timer.position || now < incident->started + REPEAT_LIFETIME))
        return incident;

    incident = xalloc(sizeof(*incident));
    *incident = (struct incident){
        .key = key,
        .owner = incidents,
        .lineage = lineage_ref(lineage),
        .started = now,
    };
    return table_put(incidents->by_key, KEY(key), incident);
}

static void describe(struct incident *incident, struct lineage *lineage,
                     const struct destination *to)
{
    lineage_ref(lineage);
    lineage_unref(&incident->lineage);
    incident->lineage = lineage;
    saved_destination_free(&incident->where);
    incident->where = to ? saved_destination_new(to) : NULL;
}

static void wake_by(struct incident *incident, uint64_t due)
{
    if (!incident->timer.position || due < incident->timer.due)
        timers_set(&incident->owner->queue->timers, &incident->timer, due);
}

static void add_leak(struct incident *incident, const struct leak *leak)
{
    if (incident->leaks.count >= MAX_NAMED)
        incident_flush(incident, NEVER);
    *array_push(&incident->leaks) = leak_copy(leak);
    wake_by(incident, leak->due);
}

void incident_add_value(struct incidents *incidents, const struct fact_context *context,
                        const struct destination *to, const struct leak *leak)
{
    struct incident *incident = find_or_add(incidents, context->process->lineage, to);
    array_each(held, &incident->leaks) {
        if (held->evidence == EVIDENCE_VALUE && held->standing == leak->standing &&
            held->credential->fingerprint == leak->credential->fingerprint) {
            held->count++;
            return;
        }
    }
    bool is_use = leak->standing == STANDING_UNKNOWN_HOME;
    notes_add(&incident->notes, is_use ? NOTE_USED : NOTE_LEAKED, leak->credential->fingerprint);
    if (!is_use)
        notes_add(&incident->notes, NOTE_LEAKED, 0);

    struct leak timed = *leak;
    timed.due = incident_first_due(incident, EVIDENCE_VALUE);
    if (timed.due == NEVER) {
        bool trickles = incident->value_alerts >= PROMPT_VALUE_ALERTS;
        timed.due = context->now + (trickles ? TRICKLE_DELAY : GROUP_DELAY);
        describe(incident, context->process->lineage, to);
    }
    add_leak(incident, &timed);
}

static void add_deferred(struct process *process, uint64_t destination)
{
    array_each(known, &process->deferred) {
        if (*known == destination)
            return;
    }
    if (process->deferred.count < MAX_DEFERRED)
        *array_push(&process->deferred) = destination;
}

/* Returns whether flow from that source was waiting already. */
static bool join_flow(struct incident *incident, const struct leak *model)
{
    bool found = false;
    array_each(held, &incident->leaks) {
        if (held->evidence != EVIDENCE_FLOW || held->source != model->source)
            continue;
        held->due = MIN(held->due, model->due);
        held->standing = MIN(held->standing, model->standing);
        held->stands_alone |= model->stands_alone;
        found = true;
    }
    return found;
}

void incident_add_flow(struct incidents *incidents, const struct fact_context *context,
                       const struct destination *to, const struct leak *model,
                       const struct credentials *credentials)
{
    struct incident *incident = find_or_add(incidents, context->process->lineage, to);
    uint64_t waiting = incident_first_due(incident, EVIDENCE_FLOW);
    if (model->due < waiting && incident_first_due(incident, EVIDENCE_VALUE) == NEVER)
        describe(incident, context->process->lineage, to);

    struct leak leak = *model;
    if (leak.due > context->now + FLOW_DELAY)
        add_deferred(context->process, incident->key.destination);
    else
        leak.due = MIN(leak.due, waiting);

    if (join_flow(incident, &leak)) {
        wake_by(incident, leak.due);
        return;
    }
    size_t count = credentials->count;
    if (!rate_limit_take(&incidents->naming_limit, naming_rate, count - 1, context->now)) {
        totals_add_loss(&context->sandbox->totals, "credentials_unnamed", count - 1);
        count = 1;
    }
    for (size_t i = 0; i < count; i++) {
        leak.credential = credentials->items[i];
        add_leak(incident, &leak);
    }
}

void incident_add_use(struct incidents *incidents, const struct fact_context *context,
                      const struct destination *to, fingerprint_t fingerprint)
{
    struct incident *incident = find_or_add(incidents, context->process->lineage, to);
    notes_add(&incident->notes, NOTE_USED, fingerprint);
}

/* What makes one alert of a rule differ from another in the same incident. */
static uint64_t subject_of(const struct rule *rule, const struct observation *seen)
{
    uint64_t subject = hash_text(seen->delivery.blocked, rule->id);
    if (rule->form != RULE_MATCH)
        return subject;
    if (seen->leak)
        return hash_number(subject, seen->leak->credential->fingerprint);
    if (seen->read)
        return hash_text(subject, seen->read->kind);
    if (seen->topic == FACT_BLOCK && query_name_to_allow(seen->to->send))
        return hash_text(subject, query_name_to_allow(seen->to->send));
    if (seen->to && seen->to->send->refusal)
        subject = hash_text(subject, seen->to->send->refusal);
    return hash_text(subject, seen->to ? seen->to->send->path : seen->origin);
}

static struct pending_alert *find_pending(const struct incident *incident, const struct rule *rule,
                                          const struct observation *seen)
{
    array_each(pending, &incident->alerts) {
        if (pending_alert_takes(pending, rule, seen))
            return pending;
    }
    return NULL;
}

void incident_add_alert(const struct rule *rule, const struct observation *observation,
                        const struct rule_history *history, void *context)
{
    struct incidents *incidents = context;
    const struct engine_env *env = incidents->queue->env;
    struct incident *incident =
        incidents->judging ?: find_or_add(incidents, observation->lineage, observation->to);
    bool is_new = notes_add(&incident->notes, NOTE_REPORTED, subject_of(rule, observation));
    struct pending_alert *pending = find_pending(incident, rule, observation);
    if (!is_new && (!pending || observation->leak) &&
        !(pending && pending_alert_names(pending, observation))) {
        totals_count(&incidents->sandbox->totals, repeats,
                     observation->leak ? observation->leak->count : 1);
        return;
    }

    if (!pending) {
        if (!incidents->judging && !incident->timer.position)
            describe(incident, observation->lineage, observation->to);
        pending = array_push(&incident->alerts);
        pending_alert_init(pending, rule, observation, history);
        pending->due = incidents->judging ? 0 : env->now + GROUP_DELAY;
        if (pending->due)
            wake_by(incident, pending->due);
    }
    pending_alert_add(pending, env->rules, observation);
}

/* A leak that was delivered once stays delivered, even if a later write on the connection fails. */
static void update(struct delivery *held, struct delivery delivery)
{
    if (held->connection != delivery.connection)
        return;
    bool would_block = held->would_block || delivery.would_block;
    if (delivery.blocked || (!held->blocked && held->outcome != OUTCOME_SUCCESS))
        *held = delivery;
    held->would_block = would_block;
}

void incident_set_delivery(struct incidents *incidents, const struct fact_context *context,
                           const struct destination *to, struct delivery delivery)
{
    struct incident_key key = key_of(context->process->lineage, to);
    struct incident *incident = table_peek(incidents->by_key, KEY(key));
    if (!incident)
        return;
    array_each(leak, &incident->leaks)
        update(&leak->delivery, delivery);
    array_each(pending, &incident->alerts)
        update(&pending->delivery, delivery);
}

void incidents_end_deferral(struct incidents *incidents, const struct fact_context *context)
{
    uint64_t due = context->now + FLOW_DELAY;
    array_each(destination, &context->process->deferred) {
        struct incident_key key = {context->process->lineage->id, *destination};
        struct incident *incident = table_peek(incidents->by_key, KEY(key));
        if (!incident || !incident->leaks.count)
            continue;
        array_each(leak, &incident->leaks)
            leak->due = MIN(leak->due, due);
        wake_by(incident, due);
    }
}

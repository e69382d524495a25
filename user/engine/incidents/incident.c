#include "engine/incidents/incident.h"

#include "engine/exits/question.h"
#include "engine/store/hash.h"

#define MAX_DOUBTS 16
#define PROMPT_VALUE_ALERTS 2

/* One small send can stand for a thousand credentials, and each is put before the rules. */
static const struct rate naming_rate = {200000, 100 * MICROSECOND};

void incident_free(void *value)
{
    struct incident *incident = value;
    array_each(leak, &incident->leaks)
        leak_free(leak);
    array_each(draft, &incident->drafts)
        draft_free(draft);
    array_free(&incident->leaks);
    array_free(&incident->drafts);
    array_free(&incident->notes);
    whereabouts_free(&incident->where);
    lineage_unref(&incident->lineage);
    free(incident);
}

static struct incident_key key_of(const struct lineage *lineage, const struct destination *to)
{
    return (struct incident_key){lineage->id, to ? destination_key(to) : 0};
}

static struct incident *obtain(struct engine *engine, struct sandbox *sandbox,
                               struct lineage *lineage, const struct destination *to)
{
    struct incident_key key = key_of(lineage, to);
    struct incident *incident = table_get(sandbox->incidents, KEY(key));
    if (incident && (incident->timer.position || engine->now < incident->started + REPEAT_LIFETIME))
        return incident;

    incident = xalloc(sizeof(*incident));
    *incident = (struct incident){
        .key = key,
        .sandbox = sandbox,
        .lineage = lineage_ref(lineage),
        .started = engine->now,
    };
    return table_put(sandbox->incidents, KEY(key), incident);
}

static void describe(struct incident *incident, struct lineage *lineage,
                     const struct destination *to)
{
    lineage_ref(lineage);
    lineage_unref(&incident->lineage);
    incident->lineage = lineage;
    whereabouts_free(&incident->where);
    incident->where = to ? whereabouts_new(to) : NULL;
}

static void wake_by(struct engine *engine, struct incident *incident, uint64_t due)
{
    if (!incident->timer.position || due < incident->timer.due)
        timers_set(&engine->timers, &incident->timer, due);
}

static void add_leak(struct engine *engine, struct incident *incident, const struct leak *leak)
{
    if (incident->leaks.count >= MAX_NAMED)
        incident_flush(engine, incident, NEVER);
    *array_push(&incident->leaks) = leak_copy(leak);
    wake_by(engine, incident, leak->due);
}

void incident_add_value(const struct scene *scene, const struct destination *to,
                        const struct leak *leak)
{
    struct engine *engine = scene->engine;
    struct incident *incident = obtain(engine, scene->sandbox, scene->process->lineage, to);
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
        timed.due = engine->now + (trickles ? TRICKLE_DELAY : GROUP_DELAY);
        describe(incident, scene->process->lineage, to);
    }
    add_leak(engine, incident, &timed);
}

static void add_doubt(struct process *process, uint64_t destination)
{
    array_each(doubt, &process->doubts) {
        if (*doubt == destination)
            return;
    }
    if (process->doubts.count < MAX_DOUBTS)
        *array_push(&process->doubts) = destination;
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

void incident_add_flow(const struct scene *scene, const struct destination *to,
                       const struct leak *model, const struct credentials *credentials)
{
    struct engine *engine = scene->engine;
    struct incident *incident = obtain(engine, scene->sandbox, scene->process->lineage, to);
    uint64_t waiting = incident_first_due(incident, EVIDENCE_FLOW);
    if (model->due < waiting && incident_first_due(incident, EVIDENCE_VALUE) == NEVER)
        describe(incident, scene->process->lineage, to);

    struct leak leak = *model;
    if (leak.due > engine->now + FLOW_DELAY)
        add_doubt(scene->process, incident->key.destination);
    else
        leak.due = MIN(leak.due, waiting);

    if (join_flow(incident, &leak)) {
        wake_by(engine, incident, leak.due);
        return;
    }
    size_t count = credentials->count;
    if (!allowance_spend(&scene->sandbox->naming, naming_rate, count - 1, engine->now)) {
        ledger_add_loss(&scene->sandbox->ledger, "credentials_unnamed", count - 1);
        count = 1;
    }
    for (size_t i = 0; i < count; i++) {
        leak.credential = credentials->items[i];
        add_leak(engine, incident, &leak);
    }
}

void incident_add_use(const struct scene *scene, const struct destination *to,
                      fingerprint_t fingerprint)
{
    struct incident *incident = obtain(scene->engine, scene->sandbox, scene->process->lineage, to);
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
    if (seen->topic == FACT_BLOCK && question_to_allow(seen->to->send))
        return hash_text(subject, question_to_allow(seen->to->send));
    return hash_text(subject, seen->to ? seen->to->send->path : seen->origin);
}

static struct draft *find_draft(const struct incident *incident, const struct rule *rule,
                                const struct observation *seen)
{
    array_each(draft, &incident->drafts) {
        if (draft_takes(draft, rule, seen))
            return draft;
    }
    return NULL;
}

void incident_add_alert(struct engine *engine, const struct rule *rule,
                        const struct observation *observation, const struct history *history)
{
    struct incident *incident =
        observation->incident
            ?: obtain(engine, observation->sandbox, observation->lineage, observation->to);
    bool is_new = notes_add(&incident->notes, NOTE_REPORTED, subject_of(rule, observation));
    struct draft *draft = find_draft(incident, rule, observation);
    if (!is_new && (!draft || observation->leak) && !(draft && draft_names(draft, observation))) {
        ledger_count(&incident->sandbox->ledger, repeats,
                     observation->leak ? observation->leak->count : 1);
        return;
    }

    if (!draft) {
        if (!observation->incident && !incident->timer.position)
            describe(incident, observation->lineage, observation->to);
        draft = array_push(&incident->drafts);
        draft_init(draft, rule, observation, history);
        draft->due = observation->incident ? 0 : engine->now + GROUP_DELAY;
        if (draft->due)
            wake_by(engine, incident, draft->due);
    }
    draft_add(draft, engine->rules, observation);
}

/* A leak that got through once stays delivered, whatever becomes of the next try. */
static void update(struct delivery *held, struct delivery delivery)
{
    if (held->connection == delivery.connection && (delivery.blocked || !held->blocked) &&
        (held->outcome != OUTCOME_SUCCESS || delivery.blocked))
        *held = delivery;
}

void incident_set_delivery(const struct scene *scene, const struct destination *to,
                           struct delivery delivery)
{
    struct incident_key key = key_of(scene->process->lineage, to);
    struct incident *incident = table_peek(scene->sandbox->incidents, KEY(key));
    if (!incident)
        return;
    array_each(leak, &incident->leaks)
        update(&leak->delivery, delivery);
    array_each(draft, &incident->drafts)
        update(&draft->delivery, delivery);
}

void incidents_end_doubt(const struct scene *scene)
{
    uint64_t due = scene->engine->now + FLOW_DELAY;
    array_each(destination, &scene->process->doubts) {
        struct incident_key key = {scene->process->lineage->id, *destination};
        struct incident *incident = table_peek(scene->sandbox->incidents, KEY(key));
        if (!incident || !incident->leaks.count)
            continue;
        array_each(leak, &incident->leaks)
            leak->due = MIN(leak->due, due);
        wake_by(scene->engine, incident, due);
    }
}

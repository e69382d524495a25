/* The end of the wait: an incident's leaks go before the rules, and its drafts go out. */
#include "engine/detect/detector.h"
#include "engine/incidents/emit.h"
#include "engine/incidents/incident.h"

#define INCIDENTS_PER_FACT 3 /* its destination, a proxy on the way, and none */

uint64_t incident_first_due(const struct incident *incident, enum evidence evidence)
{
    uint64_t due = NEVER;
    array_each(leak, &incident->leaks) {
        if (leak->evidence == evidence)
            due = MIN(due, leak->due);
    }
    return due;
}

static void judge_company(struct incident *incident)
{
    bool with_known = false, with_disguised = false;
    array_each(leak, &incident->leaks) {
        with_known |= standing_is_known(leak->standing);
        with_disguised |= leak->standing == STANDING_DISGUISED;
    }
    array_each(leak, &incident->leaks) {
        if (leak->evidence == EVIDENCE_VALUE)
            leak->standing = standing_in_company(leak->standing, with_known, with_disguised);
    }
}

static void judge(struct engine *engine, struct incident *incident, struct leak *leak)
{
    struct observation observation =
        observation_of_leak(leak, incident->sandbox, incident->lineage, &incident->where->to);
    observation.process = processes_peek(&engine->processes, incident->key.process);
    observation.incident = incident;
    detect(engine, &observation);
}

static void flush_leaks(struct engine *engine, struct incident *incident, uint64_t time)
{
    _cleanup_(source_unref) struct source *source = NULL; /* the last one that was looked into */
    bool is_explained = false;
    size_t kept = 0;
    judge_company(incident);
    array_each(leak, &incident->leaks) {
        if (leak->due > time) {
            incident->leaks.items[kept++] = *leak;
            continue;
        }
        if (leak->evidence == EVIDENCE_FLOW && leak->source != source) {
            source_unref(&source);
            source = source_ref(leak->source);
            is_explained = notes_explain_source(&incident->notes, leak);
        }
        if (leak->evidence == EVIDENCE_VALUE ||
            !(is_explained || notes_explain_flow(&incident->notes, leak)))
            judge(engine, incident, leak);
        leak_free(leak);
    }
    incident->leaks.count = kept;
}

void incident_flush(struct engine *engine, struct incident *incident, uint64_t time)
{
    flush_leaks(engine, incident, time);

    uint64_t next = MIN(incident_first_due(incident, EVIDENCE_VALUE),
                        incident_first_due(incident, EVIDENCE_FLOW));
    for (size_t i = 0; i < incident->drafts.count;) {
        struct draft *draft = &incident->drafts.items[i];
        if (draft->due > time) {
            next = MIN(next, draft->due);
            i++;
            continue;
        }
        incident->value_alerts += draft->evidence == EVIDENCE_VALUE;
        emit_alert(engine, incident, draft);
        draft_free(draft);
        array_remove(&incident->drafts, i);
    }
    timers_set(&engine->timers, &incident->timer, next);
    if (!incident->leaks.count)
        array_free(&incident->leaks);
    if (!incident->drafts.count)
        array_free(&incident->drafts);
}

static void close_oldest(struct engine *engine, struct sandbox *sandbox)
{
    struct table_entry *entry = table_first(sandbox->incidents);
    incident_flush(engine, table_value(entry), NEVER);
    table_remove_entry(sandbox->incidents, entry);
}

/*
 * Once it has nothing waiting, an incident only tells a repeat, which a dead process cannot make.
 */
static bool oldest_is_over(const struct engine *engine, const struct sandbox *sandbox)
{
    const struct table_entry *entry = table_first(sandbox->incidents);
    const struct incident *oldest = entry ? table_value(entry) : NULL;
    return oldest && !oldest->timer.position &&
           (engine->now >= oldest->started + REPEAT_LIFETIME ||
            !processes_peek(&engine->processes, oldest->key.process));
}

void incidents_make_room(struct engine *engine, struct sandbox *sandbox)
{
    while (table_count(sandbox->incidents) > MAX_INCIDENTS - INCIDENTS_PER_FACT ||
           oldest_is_over(engine, sandbox))
        close_oldest(engine, sandbox);
}

void incidents_close(struct engine *engine, struct sandbox *sandbox)
{
    while (table_count(sandbox->incidents))
        close_oldest(engine, sandbox);
}

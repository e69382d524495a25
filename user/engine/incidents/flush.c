/* Ends an incident's wait: its leaks go before the rules, and its pending alerts are raised. */
#include "engine/incidents/emit.h"

#define INCIDENTS_PER_FACT 3 /* for its destination, for a proxy, and for no destination */

uint64_t incident_first_due(const struct incident *incident, enum evidence evidence)
{
    uint64_t due = NEVER;
    array_each(leak, &incident->leaks) {
        if (leak->evidence == evidence)
            due = MIN(due, leak->due);
    }
    return due;
}

static void judge_dump(struct incident *incident)
{
    bool with_known = false, with_disguised = false;
    array_each(leak, &incident->leaks) {
        with_known |= standing_is_known(leak->standing);
        with_disguised |= leak->standing == STANDING_DISGUISED;
    }
    array_each(leak, &incident->leaks) {
        if (leak->evidence == EVIDENCE_VALUE)
            leak->standing = standing_among_others(leak->standing, with_known, with_disguised);
    }
}

static void judge(struct incident *incident, struct leak *leak)
{
    struct incidents *owner = incident->owner;
    struct observation observation =
        observation_of_leak(leak, owner->sandbox, incident->lineage, &incident->where->to);
    observation.process = processes_peek(owner->queue->processes, incident->key.process);
    owner->judging = incident;
    detect(owner->detector, &observation);
    owner->judging = NULL;
}

static void flush_leaks(struct incident *incident, uint64_t time)
{
    _cleanup_(source_unref) struct source *source = NULL; /* the last one that was looked into */
    bool is_explained = false;
    size_t kept = 0;
    judge_dump(incident);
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
            judge(incident, leak);
        leak_free(leak);
    }
    incident->leaks.count = kept;
}

void incident_flush(struct incident *incident, uint64_t time)
{
    flush_leaks(incident, time);

    uint64_t next = MIN(incident_first_due(incident, EVIDENCE_VALUE),
                        incident_first_due(incident, EVIDENCE_FLOW));
    for (size_t i = 0; i < incident->alerts.count;) {
        struct pending_alert *pending = &incident->alerts.items[i];
        if (pending->due > time) {
            next = MIN(next, pending->due);
            i++;
            continue;
        }
        incident->value_alerts += pending->evidence == EVIDENCE_VALUE;
        emit_alert(incident, pending);
        pending_alert_free(pending);
        array_remove(&incident->alerts, i);
    }
    timers_set(&incident->owner->queue->timers, &incident->timer, next);
    if (!incident->leaks.count)
        array_free(&incident->leaks);
    if (!incident->alerts.count)
        array_free(&incident->alerts);
}

uint64_t incident_queue_deadline(const struct incident_queue *queue)
{
    const struct timer *timer = timers_first(&queue->timers);
    return timer ? timer->due : NEVER;
}

void incident_queue_flush_first(struct incident_queue *queue)
{
    struct timer *timer = timers_first(&queue->timers);
    incident_flush(container_of(timer, struct incident, timer), timer->due);
}

void incident_queue_free(struct incident_queue *queue)
{
    timers_free(&queue->timers);
}

static void close_oldest(struct incidents *incidents)
{
    struct table_entry *entry = table_first(incidents->by_key);
    incident_flush(table_value(entry), NEVER);
    table_remove_entry(incidents->by_key, entry);
}

/*
 * An incident with nothing waiting serves only to recognise repeats. It is over when they are due
 * to be reported again, or when its process is gone.
 */
static bool oldest_is_over(const struct incidents *incidents)
{
    const struct table_entry *entry = table_first(incidents->by_key);
    const struct incident *oldest = entry ? table_value(entry) : NULL;
    return oldest && !oldest->timer.position &&
           (incidents->queue->env->now >= oldest->started + REPEAT_LIFETIME ||
            !processes_peek(incidents->queue->processes, oldest->key.process));
}

void incidents_make_room(struct incidents *incidents)
{
    while (table_count(incidents->by_key) > MAX_INCIDENTS - INCIDENTS_PER_FACT ||
           oldest_is_over(incidents))
        close_oldest(incidents);
}

void incidents_close(struct incidents *incidents)
{
    while (table_count(incidents->by_key))
        close_oldest(incidents);
}

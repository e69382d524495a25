/* Makes a record of each alert, summary, heartbeat and fact, and gives it to every format. */
#include "output/output.h"

#include "base/table.h"
#include "output/state.h"

/* A sandbox is noisy after this many alerts, until it has been quiet for QUIET_AFTER. */
#define FAIR_ALERTS 64
#define QUIET_AFTER (10 * MINUTE)

struct recent_alerts {
    uint64_t count;
    uint64_t last; /* the time of the latest */
};

static struct buffer *empty_text(struct output *output)
{
    buffer_truncate(&output->text, 0);
    return &output->text;
}

static void emit(struct output *output, struct record record, enum priority priority)
{
    record.watch = &output->watch;
    record.time += output->shift;
    record.priority = priority;

    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        struct format_instance *instance = &output->formats[i];
        if (!instance->stream.backlog)
            continue;
        instance->format->write(instance->state, &record, empty_text(output));
        if (output->text.len)
            stream_add(&instance->stream, &output->text, priority);
    }
}

static void emit_fact(struct output *output, const struct fact *fact)
{
    struct table *executables = output->executables;
    if (fact->type == FACT_EXEC || fact->type == FACT_FORK)
        table_put(executables, KEY(fact->process),
                  xstrdup(fact->type == FACT_EXEC
                              ? fact->exec.executable
                              : table_get(executables, KEY(fact->fork.parent))));

    struct numbered_fact numbered = {fact, output->metrics.facts,
                                     table_get(executables, KEY(fact->process))};
    emit(output, (struct record){RECORD_FACT, fact->time, .fact = &numbered}, PRIORITY_ROUTINE);
    if (fact->type == FACT_EXIT)
        table_remove(executables, KEY(fact->process));
}

void output_fact(struct output *output, const struct fact *fact)
{
    if (fact->type == FACT_START)
        watch_info_set(&output->watch, &fact->start);
    metrics_count_fact(&output->metrics, fact);
    if (fact->type == FACT_REQUEST) {
        struct numbered_fact audit = {fact, output->metrics.facts, NULL};
        emit(output, (struct record){RECORD_FACT, fact->time, .fact = &audit}, PRIORITY_NORMAL);
    } else if (output->executables) {
        emit_fact(output, fact);
    }
}

/* When an output stalls, a noisy sandbox must leave room in its queue for the others' alerts. */
static bool is_noisy(struct output *output, const struct alert *alert)
{
    if (!watch_has_many_sandboxes(&output->watch) || !alert->sandbox)
        return false;
    struct recent_alerts *recent = table_get(output->recent_alerts, TEXT_KEY(alert->sandbox));
    if (!recent || alert->time > recent->last + QUIET_AFTER)
        recent =
            table_put(output->recent_alerts, TEXT_KEY(alert->sandbox), xalloc(sizeof(*recent)));
    recent->last = alert->time;
    return ++recent->count > FAIR_ALERTS;
}

void output_alert(struct output *output, const struct alert *alert)
{
    bool urgent = alert->severity > SEVERITY_LOW && !is_noisy(output, alert);
    enum priority priority = urgent ? PRIORITY_URGENT : PRIORITY_NORMAL;
    metrics_count_alert(&output->metrics, alert);
    emit(output, (struct record){RECORD_ALERT, alert->time, .alert = alert}, priority);
}

void output_summary(struct output *output, const struct summary *summary)
{
    enum priority priority = summary->final ? PRIORITY_CLOSING : PRIORITY_NORMAL;
    metrics_count_summary(&output->metrics, summary);
    emit(output, (struct record){RECORD_SUMMARY, summary->time, .summary = summary}, priority);
    if (summary->final)
        output->next_heartbeat = NEVER;
}

static void publish_metrics(struct output *output, const struct health *health)
{
    struct tally waiting[OUTPUT_COUNT + 1];
    size_t count = 0;
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        const struct format_instance *instance = &output->formats[i];
        if (!instance->stream.backlog)
            continue;
        uint64_t behind =
            instance->format->waiting ? instance->format->waiting(instance->state) : 0;
        waiting[count++] =
            (struct tally){instance->stream.name, stream_waiting(&instance->stream) + behind};
    }
    if (output->errors.backlog)
        waiting[count++] = (struct tally){output->errors.name, stream_waiting(&output->errors)};
    metrics_write(&output->metrics, &output->watch, health, &(tally_list){waiting, count},
                  empty_text(output));
    helper_publish_metrics(output->helper, &output->text);
}

void output_tick(struct output *output, const struct health *health)
{
    if (output->serves_metrics)
        publish_metrics(output, health);
    if (clock_read(CLOCK_MONOTONIC) < output->next_heartbeat)
        return;

    const struct metrics *metrics = &output->metrics;
    uint64_t now = MAX(clock_read(CLOCK_REALTIME), metrics->started);
    struct heartbeat heartbeat = {++output->heartbeats, now - metrics->started, metrics->facts,
                                  metrics->alerts,      metrics->lost,          health};
    emit(output, (struct record){RECORD_HEARTBEAT, now, .heartbeat = &heartbeat}, PRIORITY_NORMAL);
    output->next_heartbeat = clock_deadline(output->heartbeat);
}

void output_shift_time(struct output *output, int64_t shift)
{
    output->shift = shift;
}

#include "output/metrics.h"

#include <inttypes.h>

#include "base/table.h"
#include "base/text.h"

#define SERIES_MAX 256
#define LABEL_MAX 100

/* One metric, while its samples are being written. */
struct metric_family {
    struct buffer *out;
    const char *name;
    const char *label;
};

static void count_under(struct table *table, const char *name, uint64_t count)
{
    uint64_t *total = table_peek(table, TEXT_KEY(name));
    if (!total && (table_count(table) >= SERIES_MAX || strlen(name) > LABEL_MAX)) {
        name = "other";
        total = table_peek(table, TEXT_KEY(name));
    }
    if (!total)
        total = table_put(table, TEXT_KEY(name), xalloc(sizeof(*total)));
    *total += count;
}

void metrics_init(struct metrics *metrics)
{
    *metrics = (struct metrics){
        .started = clock_read(CLOCK_REALTIME),
        .alerts_by_rule = table_new(SERIES_MAX + 1, free),
        .lost_by_cause = table_new(SERIES_MAX + 1, free),
        .gaps_by_cause = table_new(SERIES_MAX + 1, free),
        .requests_by_result = table_new(SERIES_MAX + 1, free),
    };
    /*
     * This gives the metric a sample from the start. With none, it would look like a monitor that
     * is down.
     */
    count_under(metrics->lost_by_cause, "queue_full", 0);
    count_under(metrics->requests_by_result, "passed", 0);
}

void metrics_count_fact(struct metrics *metrics, const struct fact *fact)
{
    metrics->facts++;
    metrics->facts_by_type[fact->type]++;
    if (fact->type == FACT_REQUEST)
        count_under(metrics->requests_by_result, fact->send.refusal ?: "passed", 1);
    if (fact->type != FACT_GAP)
        return;
    metrics->lost += fact->gap.lost;
    count_under(fact->gap.lost ? metrics->lost_by_cause : metrics->gaps_by_cause,
                fact->gap.cause ?: "other", MAX(fact->gap.lost, 1));
}

void metrics_count_alert(struct metrics *metrics, const struct alert *alert)
{
    metrics->alerts++;
    metrics->alerts_by_severity[alert->severity]++;
    count_under(metrics->alerts_by_rule, alert->rule->id, 1);
}

void metrics_count_summary(struct metrics *metrics, const struct summary *summary)
{
    metrics->verdicts[summary->verdict] += !summary->final;
}

static struct metric_family begin(struct buffer *out, const char *name, const char *label,
                                  const char *help)
{
    buffer_format(out, "# HELP credtrace_%s %s\n# TYPE credtrace_%s %s\n", name, help, name,
                  text_ends_with(name, "_total") ? "counter" : "gauge");
    return (struct metric_family){out, name, label};
}

static void add_label(struct buffer *out, const char *label, const char *value)
{
    _cleanup_(buffer_free) struct buffer safe = {0};
    text_escape_terminal(&safe, value ?: "");
    buffer_format(out, "%s=\"", label);
    for (size_t at = 0; at < safe.len; at++) {
        if (safe.data[at] == '"' || safe.data[at] == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, safe.data[at]);
    }
    buffer_add_char(out, '"');
}

static void add_sample(struct metric_family family, const char *label_value, uint64_t value)
{
    buffer_format(family.out, "credtrace_%s", family.name);
    if (family.label) {
        buffer_add_char(family.out, '{');
        add_label(family.out, family.label, label_value);
        buffer_add_char(family.out, '}');
    }
    buffer_format(family.out, " %" PRIu64 "\n", value);
}

static void add_seconds(struct metric_family family, uint64_t nanoseconds)
{
    buffer_format(family.out, "credtrace_%s %" PRIu64 ".%09" PRIu64 "\n", family.name,
                  nanoseconds / SECOND, nanoseconds % SECOND);
}

static void add_counts(struct metric_family family, const struct table *counts)
{
    table_each(entry, counts)
        add_sample(family, table_key(entry), *(const uint64_t *)table_value(entry));
}

static void write_watch(const struct metrics *metrics, const struct watch_info *watch,
                        struct buffer *out)
{
    begin(out, "build_info", NULL, "Always 1; the labels describe the monitor.");
    buffer_add_text(out, "credtrace_build_info{");
    add_label(out, "sensor", watch->sensor);
    buffer_add_char(out, ',');
    add_label(out, "version", CREDTRACE_VERSION);
    buffer_add_text(out, "} 1\n");
    add_seconds(begin(out, "start_time_seconds", NULL, "When the watch began."), metrics->started);
    add_seconds(begin(out, "refresh_time_seconds", NULL, "When the monitor last updated these."),
                clock_read(CLOCK_REALTIME));
}

static void write_findings(const struct metrics *metrics, struct buffer *out)
{
    struct metric_family family = begin(out, "facts_total", "type", "Facts given to the engine.");
    for (int type = 0; type < FACT_TYPES; type++)
        add_sample(family, fact_type_name(type), metrics->facts_by_type[type]);

    family = begin(out, "alerts_total", "severity", "Alerts raised.");
    for (int severity = 0; severity < SEVERITIES; severity++)
        add_sample(family, severity_name(severity), metrics->alerts_by_severity[severity]);
    add_counts(begin(out, "rule_hits_total", "rule", "Alerts raised by each rule."),
               metrics->alerts_by_rule);

    family = begin(out, "sandboxes_ended_total", "verdict", "Sandboxes that have ended.");
    for (size_t verdict = 0; verdict < ARRAY_SIZE(metrics->verdicts); verdict++)
        add_sample(family, verdict_name(verdict), metrics->verdicts[verdict]);

    add_counts(begin(out, "lost_total", "cause", "Events, entries and records that were lost."),
               metrics->lost_by_cause);
    add_counts(begin(out, "blind_spots_total", "cause", "Times that something could not be seen."),
               metrics->gaps_by_cause);
}

static void write_health(const struct health *health, struct buffer *out)
{
    add_sample(begin(out, "events_total", NULL, "Events from the sensor."), NULL, health->events);
    add_seconds(
        begin(out, "lag_seconds", NULL, "The longest wait of an event since the last update."),
        health->lag);

    struct metric_family family =
        begin(out, "table_entries", "table", "Entries in a bounded table.");
    array_each(table, &health->tables)
        add_sample(family, table->name, table->entries);
    family = begin(out, "table_limit_entries", "table", "Entries that a table can hold.");
    array_each(table, &health->tables)
        add_sample(family, table->name, table->limit);
    family = begin(out, "table_evictions_total", "table", "Entries pushed out of a full table.");
    array_each(table, &health->tables)
        add_sample(family, table->name, table->evictions);
}

static void write_broker(const struct metrics *metrics, const struct broker_health *broker,
                         struct buffer *out)
{
    add_counts(begin(out, "requests_total", "result", "Requests that passed, or why they did not."),
               metrics->requests_by_result);
    add_sample(begin(out, "leases", NULL, "Leases that are in force."), NULL, broker->leases);
    add_sample(begin(out, "leases_in_use", NULL, "Leases that were used here lately."), NULL,
               broker->leases_in_use);
    add_sample(begin(out, "open_connections", NULL, "Connections to sandboxes and destinations."),
               NULL, broker->connections);
    add_sample(begin(out, "open_requests", NULL, "Requests and streams in progress."), NULL,
               broker->exchanges);
    add_sample(begin(out, "store_up", NULL, "Whether the store of leases works."), NULL,
               broker->store_is_up);
    struct metric_family family =
        begin(out, "renewals_total", "result", "Times that a source was asked for a credential.");
    add_sample(family, "success", broker->renewals);
    add_sample(family, "failure", broker->failed_renewals);
}

void metrics_write(const struct metrics *metrics, const struct watch_info *watch,
                   const struct health *health, const tally_list *waiting, struct buffer *out)
{
    write_watch(metrics, watch, out);
    write_findings(metrics, out);
    write_health(health, out);
    if (health->broker)
        write_broker(metrics, health->broker, out);
    struct metric_family family = begin(out, "output_waiting_records", "output",
                                        "Records that an output has yet to deliver.");
    array_each(output, waiting)
        add_sample(family, output->name, output->count);
}

void metrics_free(struct metrics *metrics)
{
    table_free(&metrics->alerts_by_rule);
    table_free(&metrics->lost_by_cause);
    table_free(&metrics->gaps_by_cause);
    table_free(&metrics->requests_by_result);
}

/* The records that tell how a watch is going, and how it went. */
#include "output/ecs/fields.h"

#include <inttypes.h>

#include "output/wording.h"

static void add_tallies(struct ecs *ecs, const char *key, const char *name, const tally_list *list)
{
    struct json_writer *json = &ecs->json;
    json_open_list(json, key);
    for (size_t i = 0; i < MIN(list->count, ecs->list_max); i++) {
        json_open(json, NULL);
        json_text(json, name, list->items[i].name);
        json_unsigned(json, "count", list->items[i].count);
        json_close(json);
    }
    json_close_list(json);
}

static void add_totals(struct json_writer *json, const struct summary *summary)
{
    json_unsigned(json, "alerts", summary_alert_count(summary));
    json_open(json, "severities");
    for (int severity = SEVERITIES - 1; severity >= 0; severity--)
        json_unsigned(json, severity_name(severity), summary->alerts[severity]);
    json_close(json);
    json_unsigned(json, "repeats", summary->repeats);
    json_unsigned(json, "facts", summary->facts);
    json_unsigned(json, "processes", summary->processes);
    json_unsigned(json, "lost", summary->lost);
}

void ecs_summary(struct ecs *ecs, const struct summary *summary)
{
    struct json_writer *json = &ecs->json;
    _cleanup_(buffer_free) struct buffer message = {0};
    wording_summary(&message, summary);
    ecs_open_event(
        ecs, message.data,
        &(struct ecs_event){"state", "intrusion_detection", "info", "summary", summary->id});
    json_unsigned(json, "duration", summary->duration);
    json_close(json);

    ecs_container(ecs, summary->container);
    ecs_open_own(ecs, summary->sandbox);
    json_text(json, "verdict", verdict_name(summary->verdict));
    json_bool(json, "final", summary->final);
    json_bool(json, "enforce", ecs->record->watch->enforce);
    if (ecs->record->watch->dry_run)
        json_bool(json, "dry_run", true);
    if (ecs->record->watch->broker)
        json_bool(json, "broker", true);
    if (summary->final && summary->status >= 0)
        json_signed(json, "exit_status", summary->status);
    add_totals(json, summary);
    json_texts(json, "reasons", summary->reasons.items, MIN(summary->reasons.count, ecs->list_max));
    add_tallies(ecs, "losses", "cause", &summary->losses);
    add_tallies(ecs, "exceptions", "reason", &summary->exceptions);
    json_texts(json, "unread", summary->unread.items, MIN(summary->unread.count, ecs->list_max));
    ecs_credentials(ecs, summary->credentials.items, summary->credentials.count);
    json_close(json);
}

static void add_tables(struct ecs *ecs, const struct health *health)
{
    struct json_writer *json = &ecs->json;
    json_open_list(json, "tables");
    array_each(table, &health->tables) {
        json_open(json, NULL);
        json_text(json, "name", table->name);
        json_unsigned(json, "entries", table->entries);
        json_unsigned(json, "limit", table->limit);
        json_unsigned(json, "evictions", table->evictions);
        json_close(json);
    }
    json_close_list(json);
}

void ecs_heartbeat(struct ecs *ecs, const struct heartbeat *heartbeat)
{
    struct json_writer *json = &ecs->json;
    _cleanup_free_ char *id =
        xformat("%s-heartbeat-%" PRIu64, ecs->record->watch->id ?: "", heartbeat->number);
    ecs_open_event(ecs, "credtrace is watching",
                   &(struct ecs_event){"metric", "host", "info", "heartbeat", id});
    json_unsigned(json, "duration", heartbeat->uptime);
    json_close(json);

    ecs_open_own(ecs, NULL);
    json_unsigned(json, "events", heartbeat->health->events);
    json_unsigned(json, "facts", heartbeat->facts);
    json_unsigned(json, "alerts", heartbeat->alerts);
    json_unsigned(json, "lost", heartbeat->lost);
    json_unsigned(json, "lag", heartbeat->health->lag);
    if (ecs->detail > DETAIL_BARE)
        add_tables(ecs, heartbeat->health);
    json_close(json);
}

#include "report/report.h"

#include "base/table.h"
#include "output/ecs.h"
#include "report/destinations.h"
#include "report/page.h"
#include "report/short_list.h"
#include "report/timeline.h"
#include "report/tree.h"

/*
 * The limits are for each severity. After the first ALERTS_PLAIN, an alert is kept only if it names
 * a credential that no earlier one did.
 */
#define ALERTS_PLAIN 250
#define ALERTS_MAX 1000
#define ALERT_BYTES ((size_t)16 << 10)
#define SUMMARY_BYTES ((size_t)1 << 20)
#define NAMED_MAX 100000
#define LIST_MAX 200
#define TEXT_MAX 512

struct report {
    char *title;
    struct watch_info watch;
    struct buffer alerts; /* records of the JSON output, with commas between them */
    struct buffer summary;
    size_t kept[SEVERITIES];
    struct table *named;      /* the credentials in those alerts, with their severity */
    struct strings unscanned; /* origins */
    struct timeline timeline;
    struct tree *tree;
    struct destinations *destinations;
};

struct report *report_new(const char *title)
{
    struct report *report = xalloc(sizeof(*report));
    report->title = xstrdup(title);
    report->named = table_new(NAMED_MAX, NULL);
    report->tree = tree_new();
    report->destinations = destinations_new();
    return report;
}

void report_fact(const struct fact *fact, void *context)
{
    struct report *report = context;
    if (fact->type == FACT_START)
        watch_info_set(&report->watch, &fact->start);
    if (fact->type == FACT_CREDENTIAL && !fact->credential.scanned && !fact->credential.length &&
        report->unscanned.count < LIST_MAX)
        strings_add_once(&report->unscanned, fact->credential.origin);
    timeline_add_fact(&report->timeline, fact);
    tree_add_fact(report->tree, fact);
    destinations_add_fact(report->destinations, fact);
}

static bool names_a_new_credential(struct report *report, const struct alert *alert)
{
    bool found = false;
    array_each(credential, &alert->credentials) {
        uint64_t key[] = {credential->fingerprint, alert->severity, alert->blocked};
        found |= !table_peek(report->named, KEY(key));
        table_put(report->named, KEY(key), report);
    }
    return found;
}

void report_alert(const struct alert *alert, void *context)
{
    struct report *report = context;
    size_t *kept = &report->kept[alert->severity];
    timeline_add_alert(&report->timeline, alert);
    if (*kept >= ALERTS_MAX || (!names_a_new_credential(report, alert) && *kept >= ALERTS_PLAIN))
        return;

    ++*kept;
    buffer_add_text(&report->alerts, report->alerts.len ? "," : "");
    ecs_write_within(&report->alerts,
                     &(struct record){RECORD_ALERT, alert->time, &report->watch, .alert = alert},
                     ALERT_BYTES);
    tree_add_alert(report->tree, alert);
    destinations_add_alert(report->destinations, alert);
}

void report_summary(const struct summary *summary, void *context)
{
    struct report *report = context;
    if (summary->final)
        ecs_write_within(
            &report->summary,
            &(struct record){RECORD_SUMMARY, summary->time, &report->watch, .summary = summary},
            SUMMARY_BYTES);
}

void report_write(const struct report *report, struct buffer *html)
{
    _cleanup_(buffer_free) struct buffer data = {0};
    struct json_writer json = {.out = &data, .text_max = TEXT_MAX};
    json_open(&json, NULL);
    json_text(&json, "title", report->title);
    json_text(&json, "mode", report->watch.mode);
    short_list_write(&json, "unscanned", &report->unscanned);
    timeline_write(&report->timeline, &json);
    tree_write(report->tree, &json);
    destinations_write(report->destinations, &json);
    buffer_format(&data, ",\"summary\":%s,\"alerts\":[%s]}", report->summary.data ?: "null",
                  buffer_text(&report->alerts));
    page_write(html, &data);
}

void report_free(struct report **report)
{
    struct report *taken = take_ptr(*report);
    if (!taken)
        return;
    free(taken->title);
    watch_info_free(&taken->watch);
    buffer_free(&taken->alerts);
    buffer_free(&taken->summary);
    table_free(&taken->named);
    strings_free(&taken->unscanned);
    tree_free(&taken->tree);
    destinations_free(&taken->destinations);
    free(taken);
}

/* Counts facts, alerts and losses, and writes the counts in the text format of Prometheus. */
#pragma once

#include "base/buffer.h"
#include "output/record.h"

struct metrics {
    uint64_t started; /* nanoseconds since the epoch */
    uint64_t facts, alerts, lost;
    uint64_t facts_by_type[FACT_TYPES];
    uint64_t alerts_by_severity[SEVERITIES];
    uint64_t verdicts[VERDICT_ALERTS + 1];
    struct table *alerts_by_rule; /* these four hold a uint64_t under a name */
    struct table *lost_by_cause;
    struct table *gaps_by_cause;
    struct table *requests_by_result;
};

void metrics_init(struct metrics *metrics);
void metrics_count_fact(struct metrics *metrics, const struct fact *fact);
void metrics_count_alert(struct metrics *metrics, const struct alert *alert);
void metrics_count_summary(struct metrics *metrics, const struct summary *summary);
/* waiting is how many records each output has yet to deliver. */
void metrics_write(const struct metrics *metrics, const struct watch_info *watch,
                   const struct health *health, const tally_list *waiting, struct buffer *out);
void metrics_free(struct metrics *metrics);

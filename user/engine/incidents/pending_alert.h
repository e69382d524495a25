/* An alert that has not been raised yet, and can still take in more observations of its rule. */
#pragma once

#include "engine/detect/progress.h"

struct pending_alert {
    const struct rule *rule;
    enum evidence evidence;
    uint64_t time;
    uint64_t due;
    uint64_t count;
    struct delivery delivery;
    ARRAY(struct leak) leaks; /* one for each credential that it names */
    /* The fields below are for behaviour evidence. */
    struct hop_chain *chain;
    char *origin;
    char *refusal; /* these two are as in struct send_fact */
    char *reason;
    struct strings examples;
    struct strings to_allow; /* the --allow entries that would have let it through */
};

/* history is NULL for a rule that is a plain match. */
void pending_alert_init(struct pending_alert *pending, const struct rule *rule,
                        const struct observation *observation, const struct rule_history *history);
/* Whether an observation of a rule belongs in this alert. */
bool pending_alert_takes(const struct pending_alert *pending, const struct rule *rule,
                         const struct observation *observation);
/* Whether the alert already names the observation's first credential. */
bool pending_alert_names(const struct pending_alert *pending,
                         const struct observation *observation);
void pending_alert_add(struct pending_alert *pending, const struct rules *rules,
                       const struct observation *observation);
void pending_alert_free(struct pending_alert *pending);

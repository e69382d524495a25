/* A draft: an alert that can still take more observations. */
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
    /* For behaviour. */
    struct hop_chain *chain;
    char *origin;
    struct strings examples;
    struct strings to_allow; /* what --allow would have let through */
};

/* history is NULL for a rule that is a plain match. */
void pending_alert_init(struct pending_alert *pending, const struct rule *rule,
                        const struct observation *observation, const struct rule_history *history);
bool pending_alert_takes(const struct pending_alert *pending, const struct rule *rule,
                         const struct observation *observation);
/* Whether it names the observation's first credential already. */
bool pending_alert_names(const struct pending_alert *pending,
                         const struct observation *observation);
void pending_alert_add(struct pending_alert *pending, const struct rules *rules,
                       const struct observation *observation);
void pending_alert_free(struct pending_alert *pending);

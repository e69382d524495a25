/* A draft: an alert that can still take more observations. */
#pragma once

#include "engine/detect/progress.h"

struct draft {
    const struct rule *rule;
    enum evidence evidence;
    uint64_t time;
    uint64_t due;
    uint64_t count;
    struct delivery delivery;
    ARRAY(struct leak) leaks; /* one for each credential that it names */
    /* For behaviour. */
    struct trail *trail;
    char *origin;
    struct strings examples;
    struct strings to_allow; /* what --allow would have let through */
};

/* history is NULL for a rule that is a plain match. */
void draft_init(struct draft *draft, const struct rule *rule, const struct observation *observation,
                const struct history *history);
bool draft_takes(const struct draft *draft, const struct rule *rule,
                 const struct observation *observation);
/* Whether it names the observation's first credential already. */
bool draft_names(const struct draft *draft, const struct observation *observation);
void draft_add(struct draft *draft, const struct rules *rules,
               const struct observation *observation);
void draft_free(struct draft *draft);

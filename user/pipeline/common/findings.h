/* What a watch has found, and which findings --fail-on turns into a failing exit status. */
#pragma once

#include "engine/alert.h"

#define EXIT_FAIL_ON 123

/* The value of --fail-on. If it is zeroed, nothing fails. */
struct fail_on {
    bool by_severity;
    enum severity severity;
    bool inconclusive;
};

/* What a watch has found so far. */
struct findings {
    uint64_t alerts[SEVERITIES];
    bool incomplete; /* the watch had a gap, so it may have missed a leak */
};

void findings_add_alert(struct findings *findings, const struct alert *alert);
void findings_add_summary(struct findings *findings, const struct summary *summary);

bool fail_on_is_met(const struct fail_on *fail_on, const struct findings *findings);

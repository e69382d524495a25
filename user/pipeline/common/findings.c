#include "pipeline/common/findings.h"

void findings_add_alert(struct findings *findings, const struct alert *alert)
{
    findings->alerts[alert->severity]++;
}

void findings_add_summary(struct findings *findings, const struct summary *summary)
{
    findings->incomplete |= summary->reasons.count || summary->verdict == VERDICT_INCONCLUSIVE;
}

static bool has_alert(const struct findings *findings, enum severity least)
{
    for (int severity = least; severity < SEVERITIES; severity++) {
        if (findings->alerts[severity])
            return true;
    }
    return false;
}

bool fail_on_is_met(const struct fail_on *fail_on, const struct findings *findings)
{
    if (fail_on->inconclusive && findings->incomplete)
        return true;
    /*
     * `--fail-on inconclusive` alone also fails on any alert, since an alert is worse than a gap.
     */
    if (!fail_on->by_severity)
        return fail_on->inconclusive && has_alert(findings, SEVERITY_LOW);
    return has_alert(findings, fail_on->severity);
}

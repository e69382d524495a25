#include "engine/detect/detector.h"

/*
 * A rule can match the alerts of other rules. This limit keeps a circle of such rules from looping.
 */
#define MAX_DEPTH 4

void detector_init(struct detector *detector, const struct engine_env *env,
                   const struct rule_index *index, struct match_handler handler)
{
    *detector = (struct detector){env, index, handler, progress_table_new()};
}

void detector_free(struct detector *detector)
{
    table_free(&detector->progress);
}

bool detector_wants(const struct detector *detector, unsigned topic)
{
    return detector->index->by_topic[topic].count;
}

static uint32_t matching_steps(const struct detector *detector,
                               const struct indexed_rule *candidate, const struct observation *seen)
{
    const struct rule *rule = candidate->rule;
    uint32_t steps = 0;
    for (size_t step = 0; step < rule->steps.count; step++) {
        if (candidate->steps & 1U << step &&
            observation_matches(seen, detector->env->rules, &rule->steps.items[step]))
            steps |= 1U << step;
    }
    return steps;
}

/* Returns false if an exception suppresses the alert. */
static bool raise_alert(struct detector *detector, const struct rule *rule,
                        const struct observation *seen, const struct rule_history *history)
{
    const struct exception *exception = observation_exception(seen, detector->env->rules, rule);
    if (exception)
        totals_add_exception(&seen->sandbox->totals, exception->reason,
                             seen->leak ? seen->leak->count : 1);
    else
        detector->handler.matched(rule, seen, history, detector->handler.context);
    return !exception;
}

/*
 * Tells the rules that match alerts that a rule fired. They are told even if an exception
 * suppressed its alert, since an exception is for one rule.
 */
static void announce(struct detector *detector, const struct rule *rule,
                     const struct observation *seen, const struct rule_history *history)
{
    if (!detector_wants(detector, TOPIC_ALERT) || seen->depth == MAX_DEPTH)
        return;
    _cleanup_(credentials_free) struct credentials credentials = {0};
    array_each(credential, history ? &history->credentials : &seen->credentials)
        *array_push(&credentials) = credential_ref(*credential);

    struct observation fired = *seen;
    fired.topic = TOPIC_ALERT;
    fired.rule = rule;
    fired.credentials = credentials;
    fired.depth++;
    detect(detector, &fired);
}

static void apply(struct detector *detector, const struct rule *rule,
                  const struct observation *seen, uint32_t steps)
{
    if (rule->form == RULE_MATCH) {
        raise_alert(detector, rule, seen, NULL);
        announce(detector, rule, seen, NULL);
        return;
    }

    struct rule_progress *progress;
    enum advance advance =
        progress_advance(detector->progress, detector->env, rule, seen, steps, &progress);
    if (advance == ADVANCE_PARTIAL)
        return;
    if (advance == ADVANCE_REPEAT)
        totals_count(&seen->sandbox->totals, repeats, 1);
    else if (raise_alert(detector, rule, seen, progress_history(progress)))
        progress_set_reported(progress);
    announce(detector, rule, seen, progress_history(progress));
}

void detect(struct detector *detector, const struct observation *observation)
{
    array_each(candidate, &detector->index->by_topic[observation->topic]) {
        if (candidate->rule == observation->rule)
            continue;
        uint32_t steps = matching_steps(detector, candidate, observation);
        if (steps)
            apply(detector, candidate->rule, observation, steps);
    }
}

bool detect_would_alert(const struct detector *detector, const struct observation *observation,
                        enum severity severity)
{
    array_each(candidate, &detector->index->by_topic[observation->topic]) {
        const struct rule *rule = candidate->rule;
        if (rule->form == RULE_MATCH && rule->severity >= severity &&
            matching_steps(detector, candidate, observation) &&
            !observation_exception(observation, detector->env->rules, rule))
            return true;
    }
    return false;
}

void detector_forget_process(struct detector *detector, const struct process *process)
{
    if (!process->has_progress)
        return;
    array_each(rule, &detector->index->along_process)
        progress_forget(detector->progress, *rule, process->lineage->id);
}

#include "engine/detect/rule_index.h"

/*
 * A match applies to alerts only if it asks for them. Otherwise a rule that matched a fact would
 * match again on every alert about that fact.
 */
static bool can_match(const struct match *match, unsigned topic)
{
    bool asks = false;
    array_each(condition, match) {
        if (condition->field == FIELD_FACT && !condition_admits(condition, topic_name(topic)))
            return false;
        if (condition->field == FIELD_FACT || condition->field == FIELD_RULE)
            asks |= !condition->negated;
    }
    return asks || topic != TOPIC_ALERT;
}

static void add_rule(struct rule_index *index, const struct rule *rule)
{
    for (unsigned topic = 0; topic < TOPICS; topic++) {
        uint32_t steps = 0;
        for (size_t step = 0; step < rule->steps.count; step++)
            steps |= (uint32_t)can_match(&rule->steps.items[step], topic) << step;
        if (steps)
            *array_push(&index->by_topic[topic]) = (struct indexed_rule){rule, steps};
    }
    if (rule->form != RULE_MATCH && rule->scope == ALONG_PROCESS)
        *array_push(&index->along_process) = rule;
}

void rule_index_init(struct rule_index *index, const struct rules *rules)
{
    *index = (struct rule_index){0};
    array_each(rule, &rules->rules) {
        if (rule->enabled)
            add_rule(index, rule);
    }
}

void rule_index_free(struct rule_index *index)
{
    for (unsigned topic = 0; topic < TOPICS; topic++)
        array_free(&index->by_topic[topic]);
    array_free(&index->along_process);
}

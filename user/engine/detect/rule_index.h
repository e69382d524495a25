/* The enabled rules, sorted by the topics that they can match, so that most facts skip most rules.
 */
#pragma once

#include "engine/detect/observation.h"

struct indexed_rule {
    const struct rule *rule;
    uint32_t steps; /* a bit for each of the rule's steps that can match the topic */
};

/* It points into the rules that it was built from. */
struct rule_index {
    ARRAY(struct indexed_rule) by_topic[TOPICS];
    ARRAY(const struct rule *) along_process; /* sequences and counts that follow one process */
};

void rule_index_init(struct rule_index *index, const struct rules *rules);
void rule_index_free(struct rule_index *index);

/* The sentences of an alert. */
#pragma once

#include "engine/incidents/draft.h"

/* These three return text to free. exit names the destination, or is NULL. */
char *word_message(const struct alert *alert, const struct draft *draft, const char *exit);
char *word_proof(const struct alert *alert, const struct draft *draft);
char *word_advice(const struct alert *alert, const struct draft *draft);

/* For `explain`, and also to free: why no home excused it, and what its rule tests. */
char *word_reason(const struct alert *alert, const struct rules *rules);
char *word_rule(const struct rule *rule);

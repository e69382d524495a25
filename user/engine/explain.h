/* The sentences that `credtrace explain` adds to an alert. The caller frees the text. */
#pragma once

#include "engine/alert.h"
#include "rules/rules.h"

/* Why no home excused what the alert is about. */
char *word_reason(const struct alert *alert, const struct rules *rules);
/* What a rule tests. */
char *word_rule(const struct rule *rule);

/* Puts together the rules that the command line asks for. */
#pragma once

#include "facts/fact.h"
#include "rules/rules.h"

struct rule_sources {
    struct strings paths;      /* --rules */
    struct strings profiles;   /* --profile: each is known to rules_profile() */
    struct strings allow;      /* --allow */
    struct strings secret_env; /* --secret-env */
};

struct ruleset {
    struct rules *rules;
    size_t files; /* how many of rules->documents are rule files */
    char *flags;  /* --profile, --allow and --secret-env as a rule file, or NULL */
};

/*
 * Loads the built-in rules, then --rules, then the other flags. In a replay, recorded
 * holds the rules that the trace was made with; otherwise it is NULL. The recorded files apply
 * unless --rules is given, and the recorded flags always apply.
 */
int ruleset_new(struct ruleset **out, const struct rule_sources *sources,
                const struct rules_fact *recorded);
/* The same, with the text of one more rule file, or NULL, after all the rest. */
int ruleset_new_with(struct ruleset **out, const struct rule_sources *sources,
                     const struct rules_fact *recorded, const char *trial);
void ruleset_free(struct ruleset **ruleset);

/* What a trace needs to load the same rules. It borrows from the ruleset. */
struct rules_fact ruleset_fact(const struct ruleset *ruleset);

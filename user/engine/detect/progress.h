/* How far each sequence rule and count rule has come, for each process or for the sandbox. */
#pragma once

#include "engine/common/env.h"
#include "engine/detect/observation.h"

/* What the observations that led up to a rule's firing had in them. */
struct rule_history {
    struct credentials credentials;
    char *origin;          /* the first that was seen */
    struct strings values; /* the first few distinct values that a count saw */
};

enum advance {
    ADVANCE_PARTIAL,
    ADVANCE_COMPLETE,
    ADVANCE_REPEAT, /* a count that has raised its alert matched again */
};

struct rule_progress;

/* One sandbox's table of progress records. Free it with table_free(). */
struct table *progress_table_new(void);

/*
 * Takes an observation that matches some of a rule's steps; steps has a bit for each. Unless the
 * result is ADVANCE_PARTIAL, *out is the rule's record, which is valid until the next call.
 */
enum advance progress_advance(struct table *table, const struct engine_env *env,
                              const struct rule *rule, const struct observation *observation,
                              uint32_t steps, struct rule_progress **out);
const struct rule_history *progress_history(const struct rule_progress *progress);
/* Until its window has passed, further matches of this count are repeats. */
void progress_set_reported(struct rule_progress *progress);
/* Forgets a process that has exited, for a rule that follows processes. */
void progress_forget(struct table *table, const struct rule *rule, struct process_id process);

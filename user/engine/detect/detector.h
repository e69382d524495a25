/* Runs the rules over one sandbox's observations, and tells a handler of each rule that fires. */
#pragma once

#include "engine/detect/progress.h"
#include "engine/detect/rule_index.h"

struct match_handler {
    /* A rule fired, and no exception applies. history is NULL unless it is a sequence or count. */
    void (*matched)(const struct rule *rule, const struct observation *observation,
                    const struct rule_history *history, void *context);
    void *context;
};

struct detector {
    const struct engine_env *env;
    const struct rule_index *index; /* shared by all sandboxes */
    struct match_handler handler;
    struct table *progress; /* see progress.h */
};

void detector_init(struct detector *detector, const struct engine_env *env,
                   const struct rule_index *index, struct match_handler handler);
void detector_free(struct detector *detector);

/* Whether any rule looks at a topic. If none does, the caller need not make an observation. */
bool detector_wants(const struct detector *detector, unsigned topic);
void detect(struct detector *detector, const struct observation *observation);
/* Makes the observation for a fact and runs the rules. exits/ does so for the facts about exits. */
void detect_fact(struct detector *detector, const struct fact_context *context,
                 const struct fact *fact);
/* Whether the observation alone would raise an alert of at least that severity. Changes nothing. */
bool detect_would_alert(const struct detector *detector, const struct observation *observation,
                        enum severity severity);
/* Drops the sequences and counts that followed a process which has exited. */
void detector_forget_process(struct detector *detector, const struct process *process);

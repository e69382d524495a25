/* Feeds a trace to the engine, under the rules that it was recorded with and those now given. */
#pragma once

#include "engine/engine.h"
#include "facts/trace.h"
#include "pipeline/common/ruleset.h"

struct replay {
    struct trace_reader *reader;
    const struct rule_sources *sources;
    struct ruleset *ruleset; /* the rules in force at this point of the trace */
    struct engine *engine;
    const char *trial; /* the text of an extra rule file, which `explain` sets before playing */
};

/* The sources must outlive the replay. */
int replay_new(struct replay **out, const struct rule_sources *sources, const char *path,
               const struct engine_handler *handler);
void replay_free(struct replay **replay);

/* Plays the whole trace. on_fact, which may be NULL, sees each fact before the engine does. */
int replay_play(struct replay *replay, fact_handler *on_fact, void *context);

#include "cli/replay/replay.h"

int replay_new(struct replay **out, const struct rule_sources *sources, const char *path,
               const struct engine_handler *handler)
{
    _cleanup_(replay_free) struct replay *replay = xalloc(sizeof(*replay));
    replay->sources = sources;
    int err =
        ruleset_new(&replay->ruleset, sources, NULL) ?: trace_reader_new(&replay->reader, path);
    if (err)
        return err;
    replay->engine = engine_new(replay->ruleset->rules, handler);
    *out = take_ptr(replay);
    return 0;
}

void replay_free(struct replay **replay)
{
    struct replay *taken = take_ptr(*replay);
    if (!taken)
        return;
    engine_free(&taken->engine);
    ruleset_free(&taken->ruleset);
    trace_reader_free(&taken->reader);
    free(taken);
}

static int follow_rules(struct replay *replay, const struct rules_fact *recorded)
{
    struct ruleset *next;
    int err = ruleset_new_with(&next, replay->sources, recorded, replay->trial);
    if (err)
        return err;
    engine_set_rules(replay->engine, next->rules);
    ruleset_free(&replay->ruleset);
    replay->ruleset = next;
    return 0;
}

int replay_play(struct replay *replay, fact_handler *on_fact, void *context)
{
    for (;;) {
        const struct fact *fact;
        int more = trace_reader_next(replay->reader, &fact);
        if (more <= 0)
            return more;
        if (on_fact)
            on_fact(fact, context);
        engine_feed(replay->engine, fact);
        int err = fact->type == FACT_RULES ? follow_rules(replay, &fact->rules) : 0;
        if (err)
            return err;
    }
}

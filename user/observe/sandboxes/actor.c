#include "observe/sandboxes/actor.h"

void emit(const struct actor *actor, struct fact *fact)
{
    if (actor->sandbox && !actor->sandbox->is_announced)
        sandbox_announce(actor->sandbox);
    fact->time = actor->shared->clock.now;
    fact->sandbox = actor->sandbox ? actor->sandbox->id : NULL;
    fact->process = actor->id;
    fact_sink_put(actor->shared->sink, fact);
}

void emit_gap(const struct actor *actor, const char *cause, const char *detail, uint64_t lost)
{
    struct gap_fact gap = {cause, safe_name(actor->shared, detail), lost};
    emit(actor, &(struct fact){.type = FACT_GAP, .gap = gap});
}

const char *safe_host(const struct actor *actor, const char *text, size_t len)
{
    return safe_named_host(actor->shared, actor->is_marked, text, len);
}

#include "engine/summary.h"

#include "engine/common/hash.h"

static void emit_summary(struct engine *engine, struct summary *summary,
                         const struct totals *totals, const struct credentials *held)
{
    char id[RECORD_ID_SIZE];
    record_id(id, &engine->env, engine->env.now, hash_text(summary->final, summary->sandbox));
    summary->id = id;
    summary->time = engine->env.now;

    _cleanup_free_ struct alert_credential *list = xalloc((held->count + 1) * sizeof(*list));
    for (size_t i = 0; i < held->count; i++)
        list[i] = credential_describe(held->items[i], engine->env.rules);
    summary->credentials.items = list;
    summary->credentials.count = held->count;

    _cleanup_(strings_free) struct strings reasons = {0};
    totals_summarize(totals, summary, &reasons);
    if (engine->handler.summary)
        engine->handler.summary(summary, engine->handler.context);
}

/* A summary names each credential once, and at most MAX_NAMED. */
static void add_credentials(struct credentials *held, const struct sandbox *sandbox)
{
    _cleanup_(credentials_free) struct credentials all = {0};
    credential_store_list(&sandbox->credentials, &all);
    for (size_t i = 0; i < all.count && held->count < MAX_NAMED; i++)
        credentials_add_once(held, all.items[i]);
}

void emit_sandbox_summary(struct engine *engine, const struct sandbox *sandbox)
{
    _cleanup_(credentials_free) struct credentials held = {0};
    add_credentials(&held, sandbox);
    struct summary summary = {.sandbox = sandbox->id,
                              .container = container_set_find(&sandbox->containers, NULL),
                              .status = -1};
    emit_summary(engine, &summary, &sandbox->totals, &held);
}

void emit_final_summary(struct engine *engine, int32_t status)
{
    struct summary summary = {.final = true, .status = status};
    _cleanup_(credentials_free) struct credentials held = {0};
    table_each(entry, engine->sandboxes) {
        const struct sandbox *sandbox = &((struct engine_sandbox *)table_value(entry))->known;
        add_credentials(&held, sandbox);
        if (engine->sandboxes_seen == 1)
            summary.sandbox = sandbox->id;
    }
    emit_summary(engine, &summary, &engine->totals, &held);
}

/* The read-only questions of engine.h. None may change the engine, or a replay would differ. */
#include "engine/destinations/allow_entry.h"
#include "engine/exits/exits.h"
#include "engine/exits/sent_values.h"
#include "engine/flow/flow.h"
#include "engine/state.h"

static struct engine_sandbox *find_sandbox(const struct engine *engine, const char *id)
{
    return id ? table_peek(engine->sandboxes, TEXT_KEY(id)) : NULL;
}

bool engine_process_is_marked(const struct engine *engine, struct process_id id)
{
    struct fact_context context =
        engine_context(engine, engine->outside, processes_peek(&engine->processes, id));
    return context.process && flow_is_carrier(&context);
}

bool engine_channel_is_marked(const struct engine *engine, uint64_t id)
{
    const struct marked_channel *channel = channel_find(&engine->channels, id);
    return channel && mark_is_live(&channel->mark, engine->env.now);
}

static void placeholder_free(struct process *placeholder)
{
    lineage_unref(&placeholder->lineage);
}

/* A query may not add a process, so a placeholder stands for one that the engine does not know. */
static struct process *find_process(const struct engine *engine, struct process_id id,
                                    struct process *placeholder)
{
    struct process *process = processes_peek(&engine->processes, id);
    if (process)
        return process;
    placeholder->lineage = lineage_of_fork(id, NULL);
    return placeholder;
}

size_t engine_list_leaks(const struct engine *engine, const struct fact *fact,
                         credential_handler *handler, void *context)
{
    if (!fact->send.sightings.count)
        return 0;
    _cleanup_(placeholder_free) struct process placeholder = {0};
    struct engine_sandbox *sandbox = find_sandbox(engine, fact->sandbox) ?: engine->outside;
    struct fact_context of_fact =
        engine_context(engine, sandbox, find_process(engine, fact->process, &placeholder));
    return exits_list_leaks(&sandbox->detector, &of_fact, fact, handler, context);
}

bool engine_send_is_leak(const struct engine *engine, const struct fact *fact)
{
    return engine_list_leaks(engine, fact, NULL, NULL);
}

void engine_list_values(const struct engine *engine, const struct fact *fact,
                        value_handler *handler, void *context)
{
    if (!fact->send.sightings.count || fact->send.exit != EXIT_NETWORK)
        return;
    _cleanup_(placeholder_free) struct process placeholder = {0};
    struct engine_sandbox *sandbox = find_sandbox(engine, fact->sandbox) ?: engine->outside;
    struct fact_context of_fact =
        engine_context(engine, sandbox, find_process(engine, fact->process, &placeholder));
    sent_values_list(&of_fact, fact, handler, context);
}

static void find_destination(struct destination *to, const struct engine *engine,
                             const struct fact *fact)
{
    const struct engine_sandbox *sandbox = find_sandbox(engine, fact->sandbox);
    destination_init(to, sandbox ? &sandbox->known.names : NULL, &fact->send);
}

bool engine_peer_opens_by_name(const struct engine *engine, const struct fact *fact)
{
    struct destination to;
    find_destination(&to, engine, fact);
    return destination_opens_by_name(&to, engine->env.rules);
}

bool engine_allows_target(const struct engine *engine, const struct fact *fact)
{
    struct destination to;
    find_destination(&to, engine, fact);
    _cleanup_(placeholder_free) struct process placeholder = {0};
    const struct engine_sandbox *sandbox = find_sandbox(engine, fact->sandbox) ?: engine->outside;
    const struct lineage *lineage = find_process(engine, fact->process, &placeholder)->lineage;
    return destination_target_is_among(
        &to, sandbox_allowed(&sandbox->known, engine->env.rules, lineage));
}

const char *engine_peer_name(const struct engine *engine, const struct fact *fact)
{
    struct destination to;
    find_destination(&to, engine, fact);
    return to.chosen ?: to.names[0];
}

size_t engine_list_credentials(const struct engine *engine, const char *sandbox_id, size_t limit,
                               credential_handler *handler, void *context)
{
    const struct engine_sandbox *sandbox = find_sandbox(engine, sandbox_id);
    if (!sandbox)
        return 0;
    _cleanup_(credentials_free) struct credentials held = {0};
    credential_store_list(&sandbox->known.credentials, &held);
    size_t shown = MIN(held.count, MIN(limit, MAX_NAMED));
    for (size_t i = 0; i < shown; i++) {
        struct alert_credential described = credential_describe(held.items[i], engine->env.rules);
        handler(&described, context);
    }
    return held.count - shown;
}

/* The questions that can be put to the engine. None changes it, or a replay would differ. */
#include "engine/exits/allow_entry.h"
#include "engine/exits/exits.h"
#include "engine/exits/sent_values.h"
#include "engine/flow/channel.h"
#include "engine/flow/flow.h"

static struct sandbox *find_sandbox(const struct engine *engine, const char *id)
{
    return id ? table_peek(engine->sandboxes, TEXT_KEY(id)) : NULL;
}

bool engine_process_is_marked(const struct engine *engine, struct process_id id)
{
    const struct process *process = processes_peek(&engine->processes, id);
    return process && flow_is_carrier(engine, process);
}

bool engine_channel_is_marked(const struct engine *engine, uint64_t id)
{
    const struct marked_channel *channel = table_peek(engine->channels, KEY(id));
    return channel && mark_is_live(&channel->mark, engine->now);
}

/* The stand-in is for a process that the engine has not heard of. */
static struct scene scene_of(const struct engine *engine, const struct fact *fact,
                             struct process *stand_in)
{
    return (struct scene){
        .engine = (struct engine *)engine,
        .sandbox = find_sandbox(engine, fact->sandbox) ?: engine->outside,
        .process = processes_peek(&engine->processes, fact->process) ?: stand_in,
    };
}

bool engine_send_is_leak(const struct engine *engine, const struct fact *fact)
{
    if (!fact->send.sightings.count)
        return false;
    _cleanup_(lineage_unref) struct lineage *unknown = lineage_of_fork(fact->process, NULL);
    struct scene scene = scene_of(engine, fact, &(struct process){.lineage = unknown});
    return exits_hold_leak(&scene, fact);
}

void engine_list_values(const struct engine *engine, const struct fact *fact,
                        value_handler *handler, void *context)
{
    if (!fact->send.sightings.count || fact->send.exit != EXIT_NETWORK)
        return;
    _cleanup_(lineage_unref) struct lineage *unknown = lineage_of_fork(fact->process, NULL);
    struct scene scene = scene_of(engine, fact, &(struct process){.lineage = unknown});
    sent_values_list(&scene, fact, handler, context);
}

bool engine_peer_opens_by_name(const struct engine *engine, const struct fact *fact)
{
    struct destination to;
    destination_init(&to, find_sandbox(engine, fact->sandbox), &fact->send);
    return destination_opens_by_name(&to, engine->rules);
}

bool engine_allows_target(const struct engine *engine, const struct fact *fact)
{
    struct destination to;
    destination_init(&to, find_sandbox(engine, fact->sandbox), &fact->send);
    return destination_target_is_among(&to, &engine->rules->allow);
}

const char *engine_peer_name(const struct engine *engine, const struct fact *fact)
{
    struct destination to;
    destination_init(&to, find_sandbox(engine, fact->sandbox), &fact->send);
    return to.chosen ?: to.names[0];
}

size_t engine_list_credentials(const struct engine *engine, const char *sandbox_id, size_t limit,
                               credential_handler *handler, void *context)
{
    const struct sandbox *sandbox = find_sandbox(engine, sandbox_id);
    if (!sandbox)
        return 0;
    _cleanup_(credentials_free) struct credentials held = {0};
    sandbox_list_credentials(sandbox, &held);
    size_t shown = MIN(held.count, limit);
    for (size_t i = 0; i < shown; i++) {
        struct alert_credential described = credential_describe(held.items[i], engine->rules);
        handler(&described, context);
    }
    return shelf_count(&sandbox->credentials) - shown;
}

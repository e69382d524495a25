/*
 * How the engine's parts are put together. Only the files directly in engine/ see these structs:
 * each subfolder is handed its own part, and pointers to the parts below it that it needs.
 */
#pragma once

#include "engine/flow/channel.h"
#include "engine/incidents/incident.h"

struct engine_sandbox {
    uint64_t serial; /* counted from 1 in the order of appearance; 0 for engine.outside */
    struct sandbox known;
    struct sandbox_channels channels;
    struct detector detector;
    struct incidents incidents;
};

struct engine {
    struct engine_env env;
    struct engine_handler handler;
    struct totals totals;
    struct processes processes;
    struct channel_index channels;
    struct rule_index rule_index;
    struct incident_queue queue;

    struct table *sandboxes; /* id to struct engine_sandbox */
    uint64_t sandboxes_seen;
    struct engine_sandbox *outside; /* takes the facts that name no sandbox */
    struct engine_sandbox *latest;  /* of the last fact, which saves most facts a lookup */
};

static inline struct fact_context
engine_context(const struct engine *engine, struct engine_sandbox *sandbox, struct process *process)
{
    return (struct fact_context){engine->env.rules, engine->env.now, &sandbox->known, process};
}

/* The context of the fact that is being handled: where and when it happened, under which rules. */
#pragma once

#include "engine/processes/process.h"
#include "engine/sandbox/sandbox.h"

struct fact_context {
    const struct rules *rules;
    uint64_t now;
    struct sandbox *sandbox;
    struct process *process;
};

/* Returns a new reference to one of the sandbox's credentials: see credential_store_get(). */
static inline struct credential *context_credential(const struct fact_context *context,
                                                    fingerprint_t fingerprint)
{
    return credential_store_get(&context->sandbox->credentials, fingerprint);
}

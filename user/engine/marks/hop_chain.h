/*
 * The hops that carried a mark from its source, the latest first. They become an alert's path. A
 * chain never changes once it is made, so marks with a common history share those hops.
 */
#pragma once

#include "engine/alert.h"

struct hop_chain {
    unsigned refs;
    unsigned length;
    struct hop_chain *before;
    struct hop hop;
    char name[];
};

/* Returns a new reference to a chain with one more hop. before may be NULL. */
struct hop_chain *hop_chain_extend(struct hop_chain *before, const char *type, const char *name);
/* Like hop_chain_extend() for a process, unless the chain already ends with that process. */
struct hop_chain *hop_chain_add_process(struct hop_chain *before, struct process_id id,
                                        const char *executable);
struct hop_chain *hop_chain_ref(struct hop_chain *chain);
void hop_chain_unref(struct hop_chain **chain);

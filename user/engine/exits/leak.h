/*
 * A leak: one credential left by an exit, and no home excused it. Rules say how much that matters.
 */
#pragma once

#include "engine/exits/standing.h"
#include "engine/flow/mark.h"

/* How a send fared. A later fact can tell. */
struct delivery {
    uint64_t connection;
    enum outcome outcome;
    bool blocked;
};

struct leak {
    struct credential *credential;
    enum evidence evidence;
    enum standing standing;
    struct source *source; /* NULL if the sender had no mark for it */
    struct trail *trail;
    struct sighting sighting; /* of a value */
    struct delivery delivery;
    uint64_t time;
    uint64_t due;
    uint64_t count;
    bool stands_alone; /* flow that the use of another secret from the same file does not explain */
};

/* The copy has its own references and strings. */
struct leak leak_copy(const struct leak *leak);
void leak_free(struct leak *leak);
/* Of the credential's origins, the one that this copy was taken from. */
const char *leak_origin(const struct leak *leak);

struct delivery delivery_of(const struct send_fact *send, enum fact_type type);

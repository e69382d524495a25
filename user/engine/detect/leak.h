/* A leak: one credential left by an exit, and no home excused it. The rules decide its severity. */
#pragma once

#include "engine/marks/mark.h"
#include "engine/standing/standing.h"

/* How a send ended. Often only a later fact tells. */
struct delivery {
    uint64_t connection;
    enum outcome outcome;
    bool blocked;
    bool would_block; /* in a dry run */
    bool masked;      /* it is blocked, but the request that held it is not */
};

struct leak {
    struct credential *credential;
    enum evidence evidence;
    enum standing standing;
    struct source *source; /* NULL if the sender had no mark for it */
    struct hop_chain *chain;
    struct sighting sighting; /* only with value evidence */
    struct delivery delivery;
    uint64_t time;
    uint64_t due;
    uint64_t count;
    /*
     * The message itself was suspect, so a login with another secret from the same file does not
     * explain it.
     */
    bool stands_alone;
};

/* The copy has its own references and strings. */
struct leak leak_copy(const struct leak *leak);
void leak_free(struct leak *leak);
/* Of the credential's origins, the one that this copy was taken from. */
const char *leak_origin(const struct leak *leak);
/* For value evidence: whether the value stood where clients put a key, and was not disguised. */
bool leak_travels_as_key(const struct leak *value, const struct rules *rules,
                         const struct destination *to);
/* For value evidence: the credential, and how its value was sent. The result borrows from value. */
struct alert_credential leak_describe_value(const struct leak *value, const struct rules *rules,
                                            const struct destination *to);

struct delivery delivery_of(const struct send_fact *send, enum fact_type type);

/* A source: one occasion on which a process came by some credentials. Every mark stems from one. */
#pragma once

#include "engine/credentials/credential.h"

enum source_kind {
    BY_FILE,    /* a credential file, or a metadata service's reply */
    BY_PROCESS, /* a process's environment or memory */
    BY_HOLDING, /* the process's own environment, or a file that it is expected to read */
    /* The rest are how a client gets a secret to use it. Using it can spend the source. */
    BY_VALUE,    /* the value itself was written to a pipe or a file */
    BY_REQUEST,  /* or to a socket, or a marked process put it on a command line */
    BY_ARGUMENT, /* an unmarked one did */
    BY_GETENV,
};

struct source {
    unsigned refs;
    enum source_kind kind;
    uint64_t key; /* the same for sources that differ only in time */
    char *origin; /* NULL where each credential's own applies */
    bool ambient; /* that origin is a file which applications load all the time */
    struct credentials credentials;
    ARRAY(fingerprint_t) sorted; /* theirs */
    struct source *parent;       /* that this one took its values from: they are spent together */
};

struct source *source_new(enum source_kind kind, const char *origin, struct source *parent);
void source_add(struct source *source, struct credential *credential);
struct source *source_ref(struct source *source);
void source_unref(struct source **source);

bool source_holds(const struct source *source, fingerprint_t fingerprint);
/* Takes a credential out, for every process and channel that carries the source. */
void source_spend(struct source *source, fingerprint_t fingerprint);
void source_spend_all(struct source *source);

static inline bool source_is_spendable(const struct source *source)
{
    return source->kind >= BY_VALUE;
}

/* Many programs pick up a secret that they never get to use: flow from these is a weak sign. */
static inline bool source_is_tentative(const struct source *source)
{
    return source->kind >= BY_ARGUMENT;
}

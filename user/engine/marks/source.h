/*
 * A source is one occasion on which a process obtained some credentials. Every mark stems from one.
 * To spend a credential is to take it out of a source because the process has used it at a home,
 * which explains why the process obtained it.
 */
#pragma once

#include "engine/credentials/credential.h"

enum source_kind {
    BY_FILE,    /* a credential file, or a metadata service's reply */
    BY_PROCESS, /* a process's environment or memory */
    BY_HOLDING, /* the process's own environment, or a file that it is expected to read */
    /* The kinds below are how a client gets a secret in order to use it, so they can be spent. */
    BY_VALUE,    /* the value itself was written to a pipe or a file */
    BY_REQUEST,  /* it was written to a socket, or a marked process passed it as an argument */
    BY_ARGUMENT, /* an unmarked process passed it as an argument */
    BY_GETENV,
};

struct source {
    unsigned refs;
    enum source_kind kind;
    uint64_t key; /* the same for sources that differ only in time */
    char *origin; /* NULL if each credential's own origin applies */
    bool ambient; /* that origin is a file which applications load all the time */
    struct credentials credentials;
    ARRAY(fingerprint_t) sorted; /* the fingerprints of those credentials */
    struct source *parent;       /* the source that the values came from; both are spent together */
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

/*
 * Many programs pick up a secret that they never use, so flow from such a source is weak evidence.
 */
static inline bool source_is_tentative(const struct source *source)
{
    return source->kind >= BY_ARGUMENT;
}

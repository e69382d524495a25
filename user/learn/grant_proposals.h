/* The grants that --learn proposes: the narrowest that pass each request that the broker saw. */
#pragma once

#include "base/json.h"
#include "learn/needs.h"

enum use_type {
    USE_OF_HOST, /* only a grant that narrows nothing would pass it, as for SSH */
    USE_OF_PATH,
    USE_OF_MODEL,
    USE_OF_FETCH,
    USE_OF_PUSH,
    USE_TYPES,
};

/* What one request needed. The texts are not redacted. One that does not apply is empty. */
struct request_use {
    enum use_type type;
    const char *host;
    uint16_t port;
    const char *kind; /* these two are of the credential that it carried */
    const char *origin;
    const char *method;
    const char *path;
    const char *name; /* of a repository or a model */
    bool any_model;   /* no list of models would pass it */
};

struct grant_proposals;

struct grant_proposals *grant_proposals_new(void);
void grant_proposals_free(struct grant_proposals **proposals);
void grant_proposals_add(struct grant_proposals *proposals, const struct request_use *use);
/*
 * Adds the entries of "grants" to a JSON list, and a note on each that is wider than the run. Call
 * it once, after proposals_decide(). Text is redacted only here, when every secret is known.
 */
void grant_proposals_decide(struct grant_proposals *proposals, const struct needs *needs,
                            const struct observer *observer, cJSON *grants, struct strings *notes);

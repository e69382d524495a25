/* The known secrets, and which sandboxes hold which. Values themselves live in the matcher. */
#pragma once

#include "base/table.h"
#include "observe/observer.h"
#include "secrets/discover.h"
#include "secrets/matcher.h"
#include "secrets/redact.h"

struct actor;
struct sandbox;

struct fingerprints {
    fingerprint_t *items;
    size_t count;
    size_t capacity;
};

struct sightings {
    struct sighting *items;
    size_t count;
    size_t capacity;
};

/* Where findings come from, and what they turned out to be. */
struct lesson {
    const struct actor *actor;
    const char *origin; /* not yet redacted */
    struct fingerprints *found;
    const char *variables; /* the NUL-separated environment that they are in, if any */
    size_t variables_len;
};

void vault_init(struct vault *vault, struct value_filter *filter, const uint8_t *key);
void vault_free(struct vault *vault);

/* A finding_handler for a struct lesson. Announces what is new to the sandbox. */
void vault_learn(const struct finding *finding, void *lesson);
/* The same for a secret that is first seen as it leaves. */
void vault_learn_leaving(const struct finding *finding, const struct lesson *lesson);
/* Whether the actor's sandbox holds the finding's value, or one that it is a part of. */
bool vault_knows(const struct actor *actor, const struct finding *finding);
/* Learns a credential whose value is not known, so that flow has something to name. */
void vault_learn_stand_in(const struct lesson *lesson, const char *kind);
/* Whether a match counts in the actor's sandbox, and as which credential. */
bool vault_claim(const struct actor *actor, const struct value_match *match, fingerprint_t *out);
/* The actor's sandbox holds a credential that was learned in another. */
void vault_share(const struct actor *actor, fingerprint_t fingerprint);

void vault_open_sandbox(struct sandbox *sandbox);
void vault_report_evictions(struct observer *observer, struct sandbox *sandbox);

void fingerprints_add(struct fingerprints *list, fingerprint_t fingerprint);
void fingerprints_add_all(struct fingerprints *list, const struct fingerprints *more);
bool fingerprints_have(const struct fingerprints *list, fingerprint_t fingerprint);
/* Sorts the list, and leaves each fingerprint in it once. */
void fingerprints_tidy(struct fingerprints *list);
void fingerprints_free(struct fingerprints *list);

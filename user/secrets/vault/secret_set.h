/* The secrets that one sandbox holds. The bounds on these sets are the bounds of the vault. */
#pragma once

#include "secrets/vault/secret.h"

#define SECRET_SETS_MAX 4096

struct secret_set;

/* What a set has had to give up. */
struct secret_losses {
    uint64_t evicted;
    uint64_t crowded;   /* secrets for which secret_scan_for() returned false */
    uint64_t unlearned; /* refusals by secret_set_admit_token() */
};

typedef void secret_visitor(const struct secret *secret, void *context);

struct secret_set *secret_set_new(void);
void secret_set_free(struct secret_set **set);

bool secret_set_has(struct secret_set *set, fingerprint_t fingerprint);
/* More room is given before watched code has run. Returns whether another secret was evicted. */
bool secret_set_add(struct secret_set *set, struct secret *secret, bool code_has_run);
/* Never evicts, so a match_handler may call it. Returns false if there is no room. */
bool secret_set_add_if_room(struct secret_set *set, struct secret *secret);
/* Visits the secrets that the set will never evict. */
void secret_set_each_kept(const struct secret_set *set, secret_visitor *visit, void *context);

/* Limits the rate at which tokens are learned from traffic. now is in nanoseconds. */
bool secret_set_admit_token(struct secret_set *set, uint64_t now);
void secret_set_note_crowded(struct secret_set *set);
/* The losses since the last call. */
struct secret_losses secret_set_take_losses(struct secret_set *set);

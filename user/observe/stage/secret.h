/* One secret in the vault. For vault.c, which keeps them, and learn.c, which makes them. */
#pragma once

#include "base/text.h"
#include "observe/stage/as_kept.h"
#include "observe/stage/homes.h"
#include "observe/stage/vault.h"

struct secret {
    struct vault *vault;
    struct credential_fact fact; /* as it was first announced */
    struct strings text;         /* owns the fact's strings */
    struct found_homes homes;
    size_t random_len;
    uint64_t spellings[4]; /* hashes of what is scanned for */
    uint64_t redactor_key; /* of a value that the matcher has only whole, or not at all */
    struct kept_form kept;
    size_t holders;
    bool everywhere; /* known before any watched code ran, so it matches in every sandbox */
};

bool vault_holds(struct sandbox *sandbox, fingerprint_t fingerprint);
/* May evict another of the sandbox's secrets. */
void vault_hold(const struct actor *actor, struct secret *secret);
void vault_announce(const struct actor *actor, const struct credential_fact *fact);

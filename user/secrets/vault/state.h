/* The insides of the vault and of a secret, for the files of this folder only. */
#pragma once

#include "base/table.h"
#include "secrets/vault/secret_set.h"

/* Once the vault has this many secrets, each set may add only a few recent ones. */
#define VAULT_CROWDED 8192
#define RECENT_WHEN_CROWDED 16
#define KEPT_BEFORE_WATCH 16384

struct vault {
    uint8_t *key; /* in guarded memory */
    struct matcher *matcher;
    struct redactor *redactor;
    struct table *secrets; /* by fingerprint */
};

/* How many characters stand before and after a secret, and their hash. */
struct surroundings {
    size_t before, after;
    uint64_t hash;
};

/* How a secret was stored where it was found. All zero means as plain text, with nothing around. */
struct stored_form {
    bool in_base64;
    struct surroundings around;
};

struct secret {
    struct vault *vault;
    size_t holders; /* the sets that it is in */
    bool predates_watch;

    struct credential_fact description;
    struct strings text, homes, likely_homes; /* these own the description's strings */

    size_t scanned_len;
    uint64_t spellings[4]; /* hashes of the texts that the matcher scans for */
    uint64_t redactor_key; /* of a value that the matcher has only whole, or not at all */
    struct stored_form stored;
};

/* The free_value of vault->secrets. */
void secret_free(void *secret);
void stored_form_note(struct stored_form *form, const struct finding *finding);

/* The credentials that one sandbox is known to have, by fingerprint. */
#pragma once

#include "engine/common/pinned_lru.h"
#include "engine/common/totals.h"
#include "engine/credentials/credential.h"

struct credential_store {
    struct pinned_lru by_fingerprint;
    const struct folders *folders; /* what "~/" and "./" mean in an entry of "homes" */
    struct totals *totals;         /* counts evictions */
    bool is_brokered;              /* as in struct sandbox_fact */
};

/* The store borrows folders and totals for its lifetime. */
void credential_store_init(struct credential_store *store, const struct folders *folders,
                           struct totals *totals);
void credential_store_free(struct credential_store *store);

void credential_store_learn(struct credential_store *store, const struct rules *rules,
                            const struct credential_fact *fact);
/* Works out every credential's homes again. Call it when the rules or the folders have changed. */
void credential_store_give_homes(struct credential_store *store, const struct rules *rules);

/* Returns a new reference. An unknown fingerprint gets a placeholder that has no home. */
struct credential *credential_store_get(const struct credential_store *store,
                                        fingerprint_t fingerprint);
/* Appends a reference to every credential that is not kept outside, the first learned first. */
void credential_store_list(const struct credential_store *store, struct credentials *list);
/* Whether the sandbox has any secret to lose: one that is no decoy, and is not kept outside. */
bool credential_store_has_real(const struct credential_store *store);
/* Whether the credential is among the first that were learned, which no flood can evict. */
bool credential_store_is_pinned(const struct credential_store *store, fingerprint_t fingerprint);

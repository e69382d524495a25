#include "engine/credentials/store.h"

#include "base/text.h"
#include "engine/bounds.h"
#include "engine/credentials/given_homes.h"

static void free_credential(void *value)
{
    struct credential *credential = value;
    credential_unref(&credential);
}

void credential_store_init(struct credential_store *store, const struct folders *folders,
                           struct totals *totals)
{
    *store = (struct credential_store){.folders = folders, .totals = totals};
    pinned_lru_init(&store->by_fingerprint, "engine_credentials", MAX_CREDENTIALS, free_credential);
}

void credential_store_free(struct credential_store *store)
{
    pinned_lru_free(&store->by_fingerprint);
}

/*
 * The kind to file a credential under. A replay may have a rule, such as one from --secret-env,
 * that gives the credential's variable a home which it lacked when the trace was recorded.
 */
static const char *kind_for(const struct rules *rules, const struct credential_fact *fact)
{
    const struct credential_kind *recorded = kind_named(rules, fact->kind);
    if (recorded->homes.count || recorded->signs || !fact->origin ||
        !text_starts_with(fact->origin, "env:"))
        return fact->kind;
    const struct credential_kind *kind = rules_variable(rules, fact->origin + strlen("env:"));
    return kind && kind->any_shape && kind->homes.count ? kind->kind : fact->kind;
}

/*
 * Only configuration from before the watch can add a home to a known credential. Otherwise watched
 * code could give a stolen secret a home of its choice.
 */
void credential_store_learn(struct credential_store *store, const struct rules *rules,
                            const struct credential_fact *fact)
{
    struct credential *known = pinned_lru_get(&store->by_fingerprint, fact->fingerprint);
    if (known && fact->before_watch) {
        credential_merge(known, fact);
        credential_declare(known, rules, fact->label);
        credential_give_homes(known, rules, store->folders);
    }
    if (known)
        return;
    struct credential_fact named = *fact;
    named.kind = kind_for(rules, fact);
    struct credential *credential = credential_new(&named);
    credential->is_outside =
        store->is_brokered && fact->before_watch && !fact->decoy && !fact->passed;
    credential_declare(credential, rules, fact->label);
    credential_give_homes(credential, rules, store->folders);
    if (pinned_lru_add(&store->by_fingerprint, fact->fingerprint, credential))
        totals_add_loss(store->totals, "credentials_evicted", 1);
}

void credential_store_give_homes(struct credential_store *store, const struct rules *rules)
{
    const struct table *tables[] = {store->by_fingerprint.pinned, store->by_fingerprint.recent};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        table_each(entry, tables[i])
            credential_give_homes(table_value(entry), rules, store->folders);
    }
}

struct credential *credential_store_get(const struct credential_store *store,
                                        fingerprint_t fingerprint)
{
    struct credential *known = pinned_lru_peek(&store->by_fingerprint, fingerprint);
    return known ? credential_ref(known) : credential_forgotten(fingerprint);
}

void credential_store_list(const struct credential_store *store, struct credentials *list)
{
    const struct table *tables[] = {store->by_fingerprint.pinned, store->by_fingerprint.recent};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        table_each(entry, tables[i]) {
            struct credential *credential = table_value(entry);
            if (!credential->is_outside)
                *array_push(list) = credential_ref(credential);
        }
    }
}

bool credential_store_has_real(const struct credential_store *store)
{
    if (!store->is_brokered)
        return pinned_lru_count(&store->by_fingerprint);
    _cleanup_(credentials_free) struct credentials held = {0};
    credential_store_list(store, &held);
    array_each(credential, &held) {
        if (!(*credential)->decoy)
            return true;
    }
    return false;
}

bool credential_store_is_pinned(const struct credential_store *store, fingerprint_t fingerprint)
{
    return pinned_lru_is_pinned(&store->by_fingerprint, fingerprint);
}

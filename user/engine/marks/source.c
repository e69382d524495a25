#include "engine/marks/source.h"

#include "engine/bounds.h"
#include "engine/common/hash.h"

#define MAX_GENERATIONS 8

static unsigned count_generations(const struct source *source)
{
    unsigned count = 0;
    for (; source; source = source->parent)
        count++;
    return count;
}

struct source *source_new(enum source_kind kind, const char *origin, struct source *parent)
{
    struct source *source = xalloc(sizeof(*source));
    source->refs = 1;
    source->kind = kind;
    source->key = hash_text(kind, origin);
    source->origin = xstrdup(origin);
    if (parent && count_generations(parent) < MAX_GENERATIONS)
        source->parent = source_ref(parent);
    return source;
}

/* Where a fingerprint is in the sorted list, or would go. */
static size_t rank_of(const struct source *source, fingerprint_t fingerprint)
{
    size_t low = 0, high = source->sorted.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (source->sorted.items[middle] < fingerprint)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool source_holds(const struct source *source, fingerprint_t fingerprint)
{
    size_t rank = rank_of(source, fingerprint);
    return rank < source->sorted.count && source->sorted.items[rank] == fingerprint;
}

void source_add(struct source *source, struct credential *credential)
{
    fingerprint_t fingerprint = credential->fingerprint;
    if (source->credentials.count == MAX_NAMED || source_holds(source, fingerprint))
        return;
    *array_push(&source->credentials) = credential_ref(credential);
    source->key = hash_number(source->key, fingerprint);

    size_t rank = rank_of(source, fingerprint);
    fingerprint_t *last = array_push(&source->sorted), *slot = &source->sorted.items[rank];
    memmove(slot + 1, slot, (last - slot) * sizeof(*slot));
    *slot = fingerprint;
}

struct source *source_ref(struct source *source)
{
    if (source)
        source->refs++;
    return source;
}

void source_unref(struct source **source)
{
    struct source *taken = take_ptr(*source);
    if (!taken || --taken->refs)
        return;
    source_unref(&taken->parent);
    source_spend_all(taken);
    free(taken->origin);
    free(taken);
}

static void take_out(struct source *source, fingerprint_t fingerprint)
{
    size_t at = 0;
    while (source->credentials.items[at]->fingerprint != fingerprint)
        at++;
    credential_unref(&source->credentials.items[at]);
    array_remove(&source->credentials, at);
    array_remove(&source->sorted, rank_of(source, fingerprint));
}

void source_spend(struct source *source, fingerprint_t fingerprint)
{
    for (; source && source_is_spendable(source); source = source->parent) {
        if (source_holds(source, fingerprint))
            take_out(source, fingerprint);
    }
}

void source_spend_all(struct source *source)
{
    credentials_free(&source->credentials);
    array_free(&source->sorted);
}

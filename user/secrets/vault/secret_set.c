#include "base/clock.h"
#include "secrets/vault/state.h"

#define KEPT 1024
#define RECENT 128
/* Learning a token takes far longer than sending one. A set admits a burst, then one at a time. */
#define TOKEN_BURST 512
#define TOKEN_INTERVAL (50 * MILLISECOND)

/*
 * A set keeps its first secrets for as long as it lives, and of any more only the most recently
 * used. So code that invents secrets can push out neither those that the sandbox began with, nor
 * one that it is about to send.
 */
struct secret_set {
    struct table *kept;
    struct table *recent;
    uint64_t tokens_admitted_until; /* runs ahead of the clock while a burst is being used */
    struct secret_losses losses;
};

static void release_secret(void *value)
{
    struct secret *secret = value;
    fingerprint_t fingerprint = secret->description.fingerprint;
    if (!--secret->holders)
        table_remove(secret->vault->secrets, KEY(fingerprint));
}

static void hold_secret(struct table *table, struct secret *secret)
{
    secret->holders++;
    table_put(table, KEY(secret->description.fingerprint), secret);
}

struct secret_set *secret_set_new(void)
{
    struct secret_set *set = xalloc(sizeof(*set));
    set->kept = table_new(KEPT_BEFORE_WATCH, release_secret);
    set->recent = table_new(RECENT + 1, release_secret);
    return set;
}

void secret_set_free(struct secret_set **set)
{
    struct secret_set *taken = take_ptr(*set);
    if (!taken)
        return;
    table_free(&taken->kept);
    table_free(&taken->recent);
    free(taken);
}

bool secret_set_has(struct secret_set *set, fingerprint_t fingerprint)
{
    return table_peek(set->kept, KEY(fingerprint)) || table_get(set->recent, KEY(fingerprint));
}

bool secret_set_add(struct secret_set *set, struct secret *secret, bool code_has_run)
{
    size_t total = table_count(secret->vault->secrets), kept = table_count(set->kept);
    bool can_keep = code_has_run
                        ? kept < KEPT && total < VAULT_CROWDED
                        : kept < KEPT_BEFORE_WATCH && total < VAULT_CROWDED + KEPT_BEFORE_WATCH;
    hold_secret(can_keep ? set->kept : set->recent, secret);

    if (table_count(set->recent) <= (total < VAULT_CROWDED ? RECENT : RECENT_WHEN_CROWDED))
        return false;
    table_remove_entry(set->recent, table_first(set->recent));
    set->losses.evicted++;
    return true;
}

bool secret_set_add_if_room(struct secret_set *set, struct secret *secret)
{
    if (table_count(set->kept) >= KEPT_BEFORE_WATCH)
        return false;
    hold_secret(set->kept, secret);
    return true;
}

void secret_set_each_kept(const struct secret_set *set, secret_visitor *visit, void *context)
{
    table_each(entry, set->kept)
        visit(table_value(entry), context);
}

bool secret_set_admit_token(struct secret_set *set, uint64_t now)
{
    if (set->tokens_admitted_until >= now + TOKEN_BURST * TOKEN_INTERVAL) {
        set->losses.unlearned++;
        return false;
    }
    set->tokens_admitted_until = MAX(set->tokens_admitted_until, now) + TOKEN_INTERVAL;
    return true;
}

void secret_set_note_crowded(struct secret_set *set)
{
    set->losses.crowded++;
}

struct secret_losses secret_set_take_losses(struct secret_set *set)
{
    struct secret_losses losses = set->losses;
    set->losses = (struct secret_losses){0};
    return losses;
}

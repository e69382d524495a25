#include "observe/stage/vault.h"

#include "observe/stage/sandbox.h"
#include "observe/stage/secret.h"
#include "secrets/match/guarded.h"

/*
 * A sandbox keeps the first secrets that it shows for as long as it lives, and the latest of any
 * more. So invented secrets push out neither those it began with nor one that is about to be sent.
 */
#define KEPT_BEFORE_WATCH 16384
#define KEPT 1024
#define RECENT 128
/* Once the vault has this many, every sandbox makes do with a few recent ones. */
#define CROWDED 8192
#define RECENT_WHEN_CROWDED 16
#define SECRETS_MAX (CROWDED + KEPT_BEFORE_WATCH + SANDBOXES_MAX * RECENT_WHEN_CROWDED)

static void free_secret(void *value)
{
    struct secret *secret = value;
    if (secret->random_len)
        matcher_remove(secret->vault->matcher, secret);
    redactor_remove_value(secret->vault->redactor, secret->redactor_key);
    strings_free(&secret->text);
    found_homes_free(&secret->homes);
    free(secret);
}

static void let_go(void *value)
{
    struct secret *secret = value;
    fingerprint_t fingerprint = secret->fact.fingerprint;
    if (!--secret->holders)
        table_remove(secret->vault->secrets, KEY(fingerprint));
}

void vault_init(struct vault *vault, struct value_filter *filter, const uint8_t *key)
{
    vault->key = guarded_alloc(FINGERPRINT_KEY_SIZE);
    if (key)
        memcpy(vault->key, key, FINGERPRINT_KEY_SIZE);
    else
        randombytes_buf(vault->key, FINGERPRINT_KEY_SIZE);
    vault->matcher = matcher_new(filter);
    vault->redactor = redactor_new(vault->matcher, filter);
    /* Its holders bound it, and each holds a pointer into it: it must never evict by itself. */
    vault->secrets = table_named("stage_secrets", table_new(2 * SECRETS_MAX, free_secret));
}

void vault_free(struct vault *vault)
{
    table_free(&vault->secrets);
    redactor_free(&vault->redactor);
    matcher_free(&vault->matcher);
    sodium_free(vault->key);
}

void vault_open_sandbox(struct sandbox *sandbox)
{
    sandbox->kept = table_new(KEPT_BEFORE_WATCH, let_go);
    sandbox->recent = table_new(RECENT + 1, let_go);
}

bool vault_holds(struct sandbox *sandbox, fingerprint_t fingerprint)
{
    return table_peek(sandbox->kept, KEY(fingerprint)) ||
           table_get(sandbox->recent, KEY(fingerprint));
}

void vault_hold(const struct actor *actor, struct secret *secret)
{
    struct sandbox *sandbox = actor->sandbox;
    size_t total = table_count(secret->vault->secrets), kept = table_count(sandbox->kept);
    bool room = sandbox->configured
                    ? kept < KEPT && total < CROWDED
                    : kept < KEPT_BEFORE_WATCH && total < CROWDED + KEPT_BEFORE_WATCH;
    secret->holders++;
    table_put(room ? sandbox->kept : sandbox->recent, KEY(secret->fact.fingerprint), secret);

    if (table_count(sandbox->recent) > (total < CROWDED ? RECENT : RECENT_WHEN_CROWDED)) {
        table_remove_entry(sandbox->recent, table_first(sandbox->recent));
        sandbox->evictions++;
        sandbox->epoch = ++actor->observer->serial;
    }
}

void vault_report_evictions(struct observer *observer, struct sandbox *sandbox)
{
    if (sandbox->evictions)
        emit_gap(&(struct actor){observer, sandbox, {0}}, "secrets_evicted", NULL,
                 sandbox->evictions);
    if (sandbox->crowded)
        emit_gap(&(struct actor){observer, sandbox, {0}}, "filter_crowded",
                 "some secrets are scanned for in their commonest encodings only", 0);
    if (sandbox->unlearned)
        emit_gap(&(struct actor){observer, sandbox, {0}}, "tokens_unlearned", NULL,
                 sandbox->unlearned);
    sandbox->evictions = sandbox->crowded = sandbox->unlearned = 0;
}

void vault_announce(const struct actor *actor, const struct credential_fact *fact)
{
    emit(actor, &(struct fact){.type = FACT_CREDENTIAL, .credential = *fact});
}

void vault_share(const struct actor *actor, fingerprint_t fingerprint)
{
    struct secret *secret = table_peek(actor->observer->vault.secrets, KEY(fingerprint));
    if (!secret || vault_holds(actor->sandbox, fingerprint))
        return;
    vault_hold(actor, secret);
    vault_announce(actor, &secret->fact);
}

bool vault_claim(const struct actor *actor, const struct value_match *match, fingerprint_t *out)
{
    struct secret *secret = match->owner;
    *out = secret->fact.fingerprint;
    if (vault_holds(actor->sandbox, *out))
        return true;
    /* Holding it must evict nothing, since the matcher's other findings are still to come. */
    if (!secret->everywhere || table_count(actor->sandbox->kept) >= KEPT_BEFORE_WATCH)
        return false;
    secret->holders++;
    table_put(actor->sandbox->kept, KEY(*out), secret);
    vault_announce(actor, &secret->fact);
    return true;
}

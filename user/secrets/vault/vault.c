#include "secrets/vault/state.h"

#include "secrets/match/guarded.h"
#include "secrets/redact.h"

#define SECRETS_MAX (VAULT_CROWDED + KEPT_BEFORE_WATCH + SECRET_SETS_MAX * RECENT_WHEN_CROWDED)

struct vault *vault_new(struct value_filter *filter, const uint8_t *fingerprint_key)
{
    struct vault *vault = xalloc(sizeof(*vault));
    vault->key = guarded_alloc(FINGERPRINT_KEY_SIZE);
    if (fingerprint_key)
        memcpy(vault->key, fingerprint_key, FINGERPRINT_KEY_SIZE);
    else
        randombytes_buf(vault->key, FINGERPRINT_KEY_SIZE);
    vault->matcher = matcher_new(filter);
    vault->redactor = redactor_new(vault->matcher, filter);
    /* The sets point into this table and bound it, so its own limit must never be reached. */
    vault->secrets = table_named("stage_secrets", table_new(2 * SECRETS_MAX, secret_free));
    return vault;
}

void vault_free(struct vault **vault)
{
    struct vault *taken = take_ptr(*vault);
    if (!taken)
        return;
    table_free(&taken->secrets);
    redactor_free(&taken->redactor);
    matcher_free(&taken->matcher);
    sodium_free(taken->key);
    free(taken);
}

struct matcher *vault_matcher(const struct vault *vault)
{
    return vault->matcher;
}

struct redactor *vault_redactor(const struct vault *vault)
{
    return vault->redactor;
}

fingerprint_t vault_fingerprint(const struct vault *vault, const char *value, size_t len)
{
    return fingerprint_of(vault->key, value, len);
}

fingerprint_t fingerprint_of(const uint8_t key[FINGERPRINT_KEY_SIZE], const char *value, size_t len)
{
    uint8_t hash[crypto_generichash_BYTES_MIN];
    crypto_generichash(hash, sizeof(hash), (const uint8_t *)value, len, key, FINGERPRINT_KEY_SIZE);
    fingerprint_t fingerprint = 0;
    for (size_t i = 0; i < sizeof(fingerprint); i++)
        fingerprint = fingerprint << 8 | hash[i];
    return fingerprint;
}

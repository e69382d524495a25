#include "secrets/redact.h"
#include "secrets/vault/state.h"

struct secret *secret_find(const struct vault *vault, fingerprint_t fingerprint)
{
    return table_peek(vault->secrets, KEY(fingerprint));
}

struct secret *secret_new(struct vault *vault, fingerprint_t fingerprint, bool predates_watch)
{
    struct secret *secret = xalloc(sizeof(*secret));
    secret->vault = vault;
    secret->description.fingerprint = fingerprint;
    secret->predates_watch = predates_watch;
    return table_put(vault->secrets, KEY(fingerprint), secret);
}

void secret_free(void *secret)
{
    struct secret *freed = secret;
    if (freed->scanned_len)
        matcher_remove(freed->vault->matcher, freed);
    redactor_remove_value(freed->vault->redactor, freed->redactor_key);
    strings_free(&freed->text);
    strings_free(&freed->homes);
    strings_free(&freed->likely_homes);
    free(freed);
}

/* A password in a URL or a .env file has two spellings: with its escapes, and without them. */
static bool is_new_spelling(struct secret *secret, const struct finding *finding)
{
    uint64_t hash = keyed_hash(finding->random, finding->random_len) | 1;
    for (size_t i = 0; i < ARRAY_SIZE(secret->spellings) && secret->spellings[i] != hash; i++) {
        if (!secret->spellings[i]) {
            secret->spellings[i] = hash;
            return true;
        }
    }
    return false;
}

bool secret_scan_for(struct secret *secret, const struct finding *finding)
{
    struct vault *vault = secret->vault;
    bool has_all_forms = true;
    stored_form_note(&secret->stored, finding);
    if (finding->random_len && is_new_spelling(secret, finding)) {
        secret->scanned_len = MIN(finding->random_len, MATCH_VALUE_MAX);
        has_all_forms = matcher_add(vault->matcher, finding->random, finding->random_len, secret);
    }
    if (secret->scanned_len < MATCH_LEN && !secret->redactor_key)
        secret->redactor_key = redactor_add_value(vault->redactor, finding->value, finding->len);
    return has_all_forms;
}

size_t secret_scanned_len(const struct secret *secret)
{
    return secret->scanned_len;
}

bool secret_predates_watch(const struct secret *secret)
{
    return secret->predates_watch;
}

static text_list copy_list(struct strings *copies, const text_list *list)
{
    array_each(text, list)
        strings_add(copies, *text);
    return text_list_of(copies);
}

void secret_describe(struct secret *secret, const struct credential_fact *description)
{
    struct credential_fact *copy = &secret->description;
    if (copy->kind)
        return;
    *copy = *description;
    const char **strings[] = {&copy->kind, &copy->origin, &copy->label, &copy->key_id,
                              &copy->subject};
    for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
        if (*strings[i])
            *strings[i] = *array_push(&secret->text) = xstrdup(*strings[i]);
    }
    copy->homes = copy_list(&secret->homes, &description->homes);
    copy->likely_homes = copy_list(&secret->likely_homes, &description->likely_homes);
}

const struct credential_fact *secret_description(const struct secret *secret)
{
    return &secret->description;
}

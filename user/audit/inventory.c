#include "audit/inventory.h"

#include "secrets/decoy_list.h"
#include "secrets/discover/heuristics.h"
#include "secrets/discover/jwt.h"

#define MAX_ORIGINS 16
#define DECOY_LIST_MAX (4 << 20)
/*
 * A secret that is a shorter word is not redacted. That would garble the report, and the gaps would
 * give the word away.
 */
#define MIN_REDACTED_WORD 6

static void secret_free(void *value)
{
    struct found_secret *secret = value;
    buffer_free(&secret->value);
    strings_free(&secret->origins);
    strings_free(&secret->homes);
    json_wipe(&secret->claims);
    free(secret->name);
    free(secret);
}

struct inventory inventory_new(const struct rules *rules)
{
    struct value_filter *filter = xalloc(sizeof(*filter));
    struct matcher *matcher = matcher_new(filter);
    struct redactor *redactor = redactor_new(matcher, filter);
    redactor_set_rules(redactor, rules);
    struct inventory inventory = {.rules = rules,
                                  .secrets = table_new(INVENTORY_MAX, secret_free),
                                  .filter = filter,
                                  .matcher = matcher,
                                  .redactor = redactor,
                                  .decoys = table_new(INVENTORY_MAX, NULL)};
    buffer_read_file(&inventory.decoy_list, DECOY_LIST_PATH, DECOY_LIST_MAX);
    return inventory;
}

void inventory_free(struct inventory *inventory)
{
    redactor_free(&inventory->redactor);
    matcher_free(&inventory->matcher);
    table_free(&inventory->secrets);
    table_free(&inventory->decoys);
    buffer_free(&inventory->decoy_list);
    free(inventory->filter);
}

bool inventory_note_decoy(struct inventory *inventory, const struct finding *finding)
{
    /* The text around a short password is reported straight after that password. */
    if (finding->is_context)
        return inventory->last_was_decoy;
    inventory->last_was_decoy =
        decoy_list_has(&inventory->decoy_list, (struct slice){finding->value, finding->len});
    uint64_t hash = keyed_hash(finding->value, finding->len);
    if (inventory->last_was_decoy)
        table_put(inventory->decoys, KEY(hash), inventory);
    return inventory->last_was_decoy;
}

static struct found_secret *secret_new(const struct finding *finding, const char *place)
{
    struct found_secret *secret = xalloc(sizeof(*secret));
    secret->kind = finding->kind;
    secret->name = finding->key_id
                       ? xformat("%s (%s) in %s", finding->kind->title, finding->key_id, place)
                       : xformat("%s in %s", finding->kind->title, place);
    buffer_add(&secret->value, finding->value, finding->len);

    struct jwt jwt;
    if (jwt_split(slice_of_buffer(&secret->value), &jwt))
        secret->claims = jwt_decode(jwt.claims);
    return secret;
}

struct found_secret *inventory_add(struct inventory *inventory, const struct finding *finding,
                                   const char *origin, const char *place)
{
    uint64_t hash = keyed_hash(finding->value, finding->len);
    struct found_secret *secret = table_peek(inventory->secrets, KEY(hash));
    if (!secret && table_count(inventory->secrets) == INVENTORY_MAX) {
        inventory->overflow++;
        return NULL;
    }
    if (!secret) {
        secret = table_put(inventory->secrets, KEY(hash), secret_new(finding, place));
        if (finding->random_len)
            matcher_add(inventory->matcher, finding->random, finding->random_len, secret);
        struct slice value = {finding->value, finding->len};
        if (value.len >= MIN_REDACTED_WORD || !is_words(value))
            redactor_add_value(inventory->redactor, value.data, value.len);
    }

    if (secret->origins.count < MAX_ORIGINS) {
        strings_add_once(&secret->origins, origin);
        array_each(home, &finding->homes) {
            if (secret->homes.count < MAX_ORIGINS)
                strings_add_once(&secret->homes, *home);
        }
    }
    return secret;
}

char *inventory_redact(const struct inventory *inventory, const char *text)
{
    /*
     * TEXT_ID leaves hashes readable: the report must name the files that hold secrets, and caches
     * name their files by hashes.
     */
    return redact(inventory->redactor, TEXT_ID, text, strlen(text));
}

static void note_finding(_unused_ const struct finding *finding, void *found)
{
    *(bool *)found = true;
}

bool inventory_finds_secret(const struct inventory *inventory, const char *text)
{
    _cleanup_free_ char *redacted = redact_known(inventory->redactor, text);
    bool found = redacted;
    discover_text(inventory->rules, text, strlen(text), note_finding, &found);
    return found;
}

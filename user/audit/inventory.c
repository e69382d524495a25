#include "audit/inventory.h"

#include "secrets/discover/heuristics.h"
#include "secrets/discover/jwt.h"

#define MAX_ORIGINS 16
/* Hiding a shorter word would garble the report, and show by where it happened what it is. */
#define MIN_REDACTED_WORD 6

static void holding_free(void *value)
{
    struct holding *holding = value;
    buffer_free(&holding->value);
    strings_free(&holding->origins);
    strings_free(&holding->homes);
    json_wipe(&holding->claims);
    free(holding->name);
    free(holding);
}

struct inventory inventory_new(const struct rules *rules)
{
    struct value_filter *filter = xalloc(sizeof(*filter));
    struct matcher *matcher = matcher_new(filter);
    struct redactor *redactor = redactor_new(matcher, filter);
    redactor_set_rules(redactor, rules);
    return (struct inventory){.rules = rules,
                              .holdings = table_new(INVENTORY_MAX, holding_free),
                              .filter = filter,
                              .matcher = matcher,
                              .redactor = redactor};
}

void inventory_free(struct inventory *inventory)
{
    redactor_free(&inventory->redactor);
    matcher_free(&inventory->matcher);
    table_free(&inventory->holdings);
    free(inventory->filter);
}

static struct holding *holding_new(const struct finding *finding, const char *place)
{
    struct holding *holding = xalloc(sizeof(*holding));
    holding->kind = finding->kind;
    holding->name = finding->key_id
                        ? xformat("%s (%s) in %s", finding->kind->title, finding->key_id, place)
                        : xformat("%s in %s", finding->kind->title, place);
    buffer_add(&holding->value, finding->value, finding->len);

    struct jwt jwt;
    if (jwt_split(slice_of_buffer(&holding->value), &jwt))
        holding->claims = jwt_decode(jwt.claims);
    return holding;
}

struct holding *inventory_add(struct inventory *inventory, const struct finding *finding,
                              const char *origin, const char *place)
{
    uint64_t hash = keyed_hash(finding->value, finding->len);
    struct holding *holding = table_peek(inventory->holdings, KEY(hash));
    if (!holding && table_count(inventory->holdings) == INVENTORY_MAX) {
        inventory->overflow++;
        return NULL;
    }
    if (!holding) {
        holding = table_put(inventory->holdings, KEY(hash), holding_new(finding, place));
        if (finding->random_len)
            matcher_add(inventory->matcher, finding->random, finding->random_len, holding);
        struct slice value = {finding->value, finding->len};
        if (value.len >= MIN_REDACTED_WORD || !is_words(value))
            redactor_add_value(inventory->redactor, value.data, value.len);
    }

    if (holding->origins.count < MAX_ORIGINS) {
        strings_add_once(&holding->origins, origin);
        array_each(home, &finding->homes) {
            if (holding->homes.count < MAX_ORIGINS)
                strings_add_once(&holding->homes, *home);
        }
    }
    return holding;
}

char *inventory_redact(const struct inventory *inventory, const char *text)
{
    /* The report must name the files that hold secrets, and caches name theirs by hashes. */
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

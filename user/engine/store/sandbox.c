#include "engine/store/sandbox.h"

#include "base/text.h"
#include "engine/bounds.h"
#include "engine/detect/progress.h"
#include "engine/flow/channel.h"
#include "engine/incidents/incident.h"
#include "engine/store/given_homes.h"

static void free_credential(void *value)
{
    struct credential *credential = value;
    credential_unref(&credential);
}

static void free_names(void *names)
{
    strings_free(names);
    free(names);
}

struct sandbox *sandbox_new(const char *id, struct ledger *whole, uint64_t now)
{
    struct sandbox *sandbox = xalloc(sizeof(*sandbox));
    sandbox->id = xstrdup(id);
    sandbox->ledger = (struct ledger){.whole = whole, .started = now};
    shelf_init(&sandbox->credentials, "engine_credentials", MAX_CREDENTIALS, free_credential);
    shelf_init(&sandbox->channels, "engine_channels", MAX_CHANNELS, channel_free);
    sandbox->names = table_named("engine_names", table_new(MAX_ADDRESSES, free_names));
    sandbox->addresses = table_new(MAX_ADDRESSES, free);
    sandbox->synonyms = table_new(MAX_ADDRESSES, free_names);
    sandbox->progress = table_named("engine_sequences", table_new(MAX_PROGRESS, progress_free));
    sandbox->incidents = table_named("engine_incidents", table_new(MAX_INCIDENTS, incident_free));
    return sandbox;
}

void sandbox_free(void *value)
{
    struct sandbox *sandbox = value;
    table_free(&sandbox->incidents);
    table_free(&sandbox->progress);
    table_free(&sandbox->addresses);
    table_free(&sandbox->synonyms);
    table_free(&sandbox->names);
    shelf_free(&sandbox->channels);
    shelf_free(&sandbox->credentials);
    ledger_free(&sandbox->ledger);
    hosts_free(&sandbox->proxies);
    free(sandbox->folders.home);
    free(sandbox->folders.start);
    free(sandbox->id);
    free(sandbox);
}

void sandbox_describe(struct sandbox *sandbox, const struct sandbox_fact *fact)
{
    free(sandbox->folders.home);
    free(sandbox->folders.start);
    sandbox->folders = (struct folders){.home = xstrdup(fact->home)};
    hosts_free(&sandbox->proxies);
    array_each(proxy, &fact->proxies)
        hosts_add(&sandbox->proxies, *proxy);
}

void sandbox_give_homes(struct sandbox *sandbox, const struct rules *rules)
{
    const struct table *tables[] = {sandbox->credentials.early, sandbox->credentials.recent};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        table_each(entry, tables[i])
            credential_give_homes(table_value(entry), rules, &sandbox->folders);
    }
}

void sandbox_note_start(struct sandbox *sandbox, const struct rules *rules, const char *directory)
{
    if (sandbox->folders.start || !directory)
        return;
    sandbox->folders.start = xstrdup(directory);
    sandbox_give_homes(sandbox, rules);
}

/* A replay can give a variable the home that it lacked when its secret was recorded. */
static const char *kind_for(const struct rules *rules, const struct credential_fact *fact)
{
    const struct credential_kind *recorded = kind_named(rules, fact->kind);
    if (recorded->homes.count || recorded->signs || !fact->origin ||
        !text_starts_with(fact->origin, "env:"))
        return fact->kind;
    const struct credential_kind *kind = rules_variable(rules, fact->origin + strlen("env:"));
    return kind && kind->any_shape && kind->homes.count ? kind->kind : fact->kind;
}

/* Once the watch has begun, nothing can give a known value a new home. */
void sandbox_learn_credential(struct sandbox *sandbox, const struct rules *rules,
                              const struct credential_fact *fact)
{
    struct credential *known = shelf_get(&sandbox->credentials, fact->fingerprint);
    if (known && fact->before_watch) {
        credential_merge(known, fact);
        credential_declare(known, rules, fact->label);
        credential_give_homes(known, rules, &sandbox->folders);
    }
    if (known)
        return;
    struct credential_fact named = *fact;
    named.kind = kind_for(rules, fact);
    struct credential *credential = credential_new(&named);
    credential_declare(credential, rules, fact->label);
    credential_give_homes(credential, rules, &sandbox->folders);
    if (shelf_add(&sandbox->credentials, fact->fingerprint, credential))
        ledger_add_loss(&sandbox->ledger, "credentials_evicted", 1);
}

static struct strings *names_of(struct sandbox *sandbox, const struct address *address)
{
    struct strings *names = table_get(sandbox->names, KEY(*address));
    if (names)
        return names;
    if (table_count(sandbox->names) == MAX_ADDRESSES)
        ledger_add_loss(&sandbox->ledger, "addresses_evicted", 1);
    return table_put(sandbox->names, KEY(*address), xalloc(sizeof(*names)));
}

static void write_name_key(struct buffer *key, const struct address *address, const char *name)
{
    buffer_add(key, KEY(*address));
    buffer_add_text(key, name);
}

static void learn_synonyms(struct sandbox *sandbox, const struct name_fact *fact)
{
    _cleanup_(buffer_free) struct buffer key = {0};
    write_name_key(&key, &fact->address, fact->name);
    struct strings *synonyms =
        table_put(sandbox->synonyms, key.data, key.len, xalloc(sizeof(*synonyms)));
    for (size_t i = 0; i < MIN(fact->synonyms.count, MAX_SYNONYMS); i++)
        strings_add(synonyms, fact->synonyms.items[i]);
}

const struct strings *sandbox_synonyms(const struct sandbox *sandbox, const struct address *address,
                                       const char *name)
{
    if (!table_count(sandbox->synonyms))
        return NULL;
    _cleanup_(buffer_free) struct buffer key = {0};
    write_name_key(&key, address, name);
    return table_peek(sandbox->synonyms, key.data, key.len);
}

/* An address that loses its oldest name can only lose a home by it, so that is no gap. */
void sandbox_learn_name(struct sandbox *sandbox, const struct name_fact *fact)
{
    if (!fact->name)
        return;
    struct strings *names = names_of(sandbox, &fact->address);
    size_t at = 0;
    while (at < names->count && !text_equal(names->items[at], fact->name))
        at++;
    if (at < names->count || at == MAX_NAMES) {
        at %= MAX_NAMES;
        free(names->items[at]);
        array_remove(names, at);
    }
    strings_add(names, fact->name);
    table_put(sandbox->addresses, TEXT_KEY(fact->name), xmemdup(KEY(fact->address)));
    if (fact->synonyms.count)
        learn_synonyms(sandbox, fact);
}

const struct address *sandbox_address(const struct sandbox *sandbox, const char *name)
{
    return table_peek(sandbox->addresses, TEXT_KEY(name));
}

struct credential *sandbox_credential(const struct sandbox *sandbox, fingerprint_t fingerprint)
{
    struct credential *known = shelf_peek(&sandbox->credentials, fingerprint);
    return known ? credential_ref(known) : credential_forgotten(fingerprint);
}

void sandbox_list_credentials(const struct sandbox *sandbox, struct credentials *list)
{
    const struct table *tables[] = {sandbox->credentials.early, sandbox->credentials.recent};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
        table_each(entry, tables[i]) {
            if (list->count == MAX_NAMED)
                return;
            credentials_add_once(list, table_value(entry));
        }
    }
}

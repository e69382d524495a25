#include "engine/destinations/resolved_names.h"

#include "base/text.h"
#include "engine/bounds.h"

static void free_names(void *names)
{
    strings_free(names);
    free(names);
}

void resolved_names_init(struct resolved_names *resolved, struct totals *totals)
{
    *resolved = (struct resolved_names){
        .by_address = table_named("engine_names", table_new(MAX_ADDRESSES, free_names)),
        .addresses = table_new(MAX_ADDRESSES, free),
        .synonyms = table_new(MAX_ADDRESSES, free_names),
        .totals = totals,
    };
}

void resolved_names_free(struct resolved_names *resolved)
{
    table_free(&resolved->by_address);
    table_free(&resolved->addresses);
    table_free(&resolved->synonyms);
    hosts_free(&resolved->proxies);
}

void resolved_names_set_proxies(struct resolved_names *resolved, const text_list *proxies)
{
    hosts_free(&resolved->proxies);
    array_each(proxy, proxies)
        hosts_add(&resolved->proxies, *proxy);
}

static struct strings *find_or_add(struct resolved_names *resolved, const struct address *address)
{
    struct strings *names = table_get(resolved->by_address, KEY(*address));
    if (names)
        return names;
    if (table_count(resolved->by_address) == MAX_ADDRESSES)
        totals_add_loss(resolved->totals, "addresses_evicted", 1);
    return table_put(resolved->by_address, KEY(*address), xalloc(sizeof(*names)));
}

static void write_name_key(struct buffer *key, const struct address *address, const char *name)
{
    buffer_add(key, KEY(*address));
    buffer_add_text(key, name);
}

static void learn_synonyms(struct resolved_names *resolved, const struct name_fact *fact)
{
    _cleanup_(buffer_free) struct buffer key = {0};
    write_name_key(&key, &fact->address, fact->name);
    struct strings *synonyms =
        table_put(resolved->synonyms, key.data, key.len, xalloc(sizeof(*synonyms)));
    for (size_t i = 0; i < MIN(fact->synonyms.count, MAX_SYNONYMS); i++)
        strings_add(synonyms, fact->synonyms.items[i]);
}

const struct strings *resolved_synonyms(const struct resolved_names *resolved,
                                        const struct address *address, const char *name)
{
    if (!table_count(resolved->synonyms))
        return NULL;
    _cleanup_(buffer_free) struct buffer key = {0};
    write_name_key(&key, address, name);
    return table_peek(resolved->synonyms, key.data, key.len);
}

/*
 * An address with MAX_NAMES names drops its oldest. That can take a home away but cannot add one,
 * so it hides no leak and is not counted as a loss.
 */
void resolved_names_learn(struct resolved_names *resolved, const struct name_fact *fact)
{
    if (!fact->name)
        return;
    struct strings *names = find_or_add(resolved, &fact->address);
    size_t at = 0;
    while (at < names->count && !text_equal(names->items[at], fact->name))
        at++;
    if (at < names->count || at == MAX_NAMES) {
        at %= MAX_NAMES;
        free(names->items[at]);
        array_remove(names, at);
    }
    strings_add(names, fact->name);
    table_put(resolved->addresses, TEXT_KEY(fact->name), xmemdup(KEY(fact->address)));
    if (fact->synonyms.count)
        learn_synonyms(resolved, fact);
}

const struct address *resolved_address(const struct resolved_names *resolved, const char *name)
{
    return table_peek(resolved->addresses, TEXT_KEY(name));
}

const struct strings *resolved_names_of(const struct resolved_names *resolved,
                                        const struct address *address)
{
    return table_peek(resolved->by_address, KEY(*address));
}

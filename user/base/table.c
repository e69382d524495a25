#include "base/table.h"

#include <sodium.h>

#define HASH_FUNCTION(key, len, hash) ((hash) = (unsigned)keyed_hash(key, len))
#define uthash_malloc(size) xalloc(size)
#include <uthash.h>
#include <utlist.h>

struct table_entry {
    UT_hash_handle hh;
    struct table_entry *prev, *next; /* in order of use */
    void *value;
    char key[];
};

struct table {
    struct table_entry *index;
    struct table_entry *order;
    void (*free_value)(void *value);
    size_t limit;
    uint64_t evictions;
    struct table_use *use;     /* if it has a name */
    struct table *prev, *next; /* among those that have */
};

static struct {
    struct table_use uses[TABLE_NAMES_MAX];
    size_t count;
    struct table *tables;
} usage;

static unsigned char hash_key[crypto_shorthash_KEYBYTES];

__attribute__((constructor)) static void choose_hash_key(void)
{
    if (sodium_init() < 0)
        abort();
    crypto_shorthash_keygen(hash_key);
}

uint64_t keyed_hash(const void *data, size_t len)
{
    uint64_t hash;
    crypto_shorthash((unsigned char *)&hash, data, len, hash_key);
    return hash;
}

struct table *table_new(size_t limit, void (*free_value)(void *value))
{
    struct table *table = xalloc(sizeof(*table));
    table->limit = limit;
    table->free_value = free_value;
    return table;
}

void table_free(struct table **table)
{
    if (!*table)
        return;
    while ((*table)->order)
        table_remove_entry(*table, (*table)->order);
    if ((*table)->use)
        DL_DELETE(usage.tables, *table);
    free_pointer(table);
}

struct table *table_named(const char *name, struct table *table)
{
    size_t i = 0;
    while (i < usage.count && strcmp(usage.uses[i].name, name) != 0)
        i++;
    if (i == TABLE_NAMES_MAX)
        return table;
    usage.count = MAX(usage.count, i + 1);
    table->use = &usage.uses[i];
    table->use->name = name;
    table->use->limit = table->limit;
    DL_APPEND(usage.tables, table);
    return table;
}

size_t table_usage(struct table_use uses[TABLE_NAMES_MAX])
{
    memcpy(uses, usage.uses, sizeof(usage.uses));
    for (const struct table *table = usage.tables; table; table = table->next) {
        struct table_use *use = &uses[table->use - usage.uses];
        use->entries = MAX(use->entries, table_count(table));
    }
    return usage.count;
}

static struct table_entry *find(const struct table *table, const void *key, size_t len)
{
    struct table_entry *entry;
    HASH_FIND(hh, table->index, key, len, entry);
    return entry;
}

static void *unlink_entry(struct table *table, struct table_entry *entry)
{
    void *value = entry->value;
    HASH_DELETE(hh, table->index, entry); /* NOLINT(clang-analyzer-core.NullDereference) */
    DL_DELETE(table->order, entry);
    free(entry);
    return value;
}

void *table_peek(const struct table *table, const void *key, size_t len)
{
    struct table_entry *entry = find(table, key, len);
    return entry ? entry->value : NULL;
}

void *table_get(struct table *table, const void *key, size_t len)
{
    struct table_entry *entry = find(table, key, len);
    if (!entry)
        return NULL;
    if (entry->next) {
        DL_DELETE(table->order, entry);
        DL_APPEND(table->order, entry);
    }
    return entry->value;
}

void *table_put(struct table *table, const void *key, size_t len, void *value)
{
    struct table_entry *entry = xalloc(sizeof(*entry) + len + 1);
    memcpy(entry->key, key, len);
    entry->value = value;

    if (!table_remove(table, key, len) && table->order && table_count(table) >= table->limit) {
        table->evictions++;
        if (table->use)
            table->use->evictions++;
        table_remove_entry(table, table->order);
    }
    HASH_ADD_KEYPTR(hh, table->index, entry->key, len, entry);
    DL_APPEND(table->order, entry);
    return value;
}

void *table_take(struct table *table, const void *key, size_t len)
{
    struct table_entry *entry = find(table, key, len);
    return entry ? unlink_entry(table, entry) : NULL;
}

bool table_remove(struct table *table, const void *key, size_t len)
{
    struct table_entry *entry = find(table, key, len);
    if (!entry)
        return false;
    table_remove_entry(table, entry);
    return true;
}

void table_remove_entry(struct table *table, struct table_entry *entry)
{
    void *value = unlink_entry(table, entry);
    if (table->free_value)
        table->free_value(value);
}

size_t table_count(const struct table *table)
{
    return HASH_COUNT(table->index);
}

size_t table_limit(const struct table *table)
{
    return table->limit;
}

uint64_t table_evictions(const struct table *table)
{
    return table->evictions;
}

struct table_entry *table_first(const struct table *table)
{
    return table->order;
}

struct table_entry *table_next(const struct table_entry *entry)
{
    return entry->next;
}

void *table_value(const struct table_entry *entry)
{
    return entry->value;
}

const void *table_key(const struct table_entry *entry)
{
    return entry->key;
}

/*
 * A bounded hash table that owns its values. Watched code chooses many of the keys, so the hash
 * is keyed. Order is that of use, never that of the hash: a replay iterates as the live run did.
 */
#pragma once

#include "base/memory.h"

struct table;
struct table_entry;

/* Spells the two key arguments: table_get(table, KEY(id)), table_get(table, TEXT_KEY(name)). */
#define KEY(object) &(object), sizeof(object)
#define TEXT_KEY(text) (text), strlen(text)

/* Past limit entries the least recently used is evicted. free_value may be NULL. */
struct table *table_new(size_t limit, void (*free_value)(void *value));
void table_free(struct table **table);

void *table_peek(const struct table *table, const void *key, size_t len);
/* Like table_peek(), and makes the entry the most recently used. */
void *table_get(struct table *table, const void *key, size_t len);
/* Replaces any value under the key. Returns value. */
void *table_put(struct table *table, const void *key, size_t len, void *value);
/* Removes an entry and hands its value over. */
void *table_take(struct table *table, const void *key, size_t len);
bool table_remove(struct table *table, const void *key, size_t len);

size_t table_count(const struct table *table);
size_t table_limit(const struct table *table);
uint64_t table_evictions(const struct table *table);

/*
 * The use of all tables with one name: the size of the fullest, and the evictions of all, including
 * tables that have been freed.
 */
struct table_use {
    const char *name;
    uint64_t entries;
    uint64_t limit;
    uint64_t evictions;
};

#define TABLE_NAMES_MAX 64

/*
 * Gives a table a constant name, under which table_usage() reports it, and returns the table. For
 * the main thread only.
 */
struct table *table_named(const char *name, struct table *table);
/* Reports the use of the named tables, for the metrics. Returns how many names there are. */
size_t table_usage(struct table_use uses[TABLE_NAMES_MAX]);

struct table_entry *table_first(const struct table *table);
struct table_entry *table_next(const struct table_entry *entry);
void *table_value(const struct table_entry *entry);
const void *table_key(const struct table_entry *entry); /* a NUL follows it */
void table_remove_entry(struct table *table, struct table_entry *entry);

/* From the least recently used. The body may remove the current entry. */
#define table_each(entry, table)                                           \
    for (struct table_entry * next_##entry, *(entry) = table_first(table); \
         (entry) && (next_##entry = table_next(entry), true); (entry) = next_##entry)

/* A hash that watched code cannot predict. It differs from one credtrace process to the next. */
uint64_t keyed_hash(const void *data, size_t len);

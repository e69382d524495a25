#include "engine/common/pinned_lru.h"

void pinned_lru_init(struct pinned_lru *lru, const char *name, size_t limit,
                     void (*free_value)(void *value))
{
    lru->pinned = table_new(limit / 4, free_value);
    lru->recent = table_named(name, table_new(limit - limit / 4, free_value));
}

void pinned_lru_free(struct pinned_lru *lru)
{
    table_free(&lru->pinned);
    table_free(&lru->recent);
}

void *pinned_lru_peek(const struct pinned_lru *lru, uint64_t key)
{
    return table_peek(lru->pinned, KEY(key)) ?: table_peek(lru->recent, KEY(key));
}

void *pinned_lru_get(struct pinned_lru *lru, uint64_t key)
{
    return table_peek(lru->pinned, KEY(key)) ?: table_get(lru->recent, KEY(key));
}

bool pinned_lru_add(struct pinned_lru *lru, uint64_t key, void *value)
{
    bool has_room = table_count(lru->pinned) < table_limit(lru->pinned);
    struct table *table = has_room ? lru->pinned : lru->recent;
    bool is_full = table_count(table) == table_limit(table);
    table_put(table, KEY(key), value);
    return is_full;
}

void *pinned_lru_take(struct pinned_lru *lru, uint64_t key)
{
    return table_take(lru->pinned, KEY(key)) ?: table_take(lru->recent, KEY(key));
}

bool pinned_lru_is_pinned(const struct pinned_lru *lru, uint64_t key)
{
    return table_peek(lru->pinned, KEY(key));
}

size_t pinned_lru_count(const struct pinned_lru *lru)
{
    return table_count(lru->pinned) + table_count(lru->recent);
}

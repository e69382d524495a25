/*
 * A bounded table that a flood of new keys cannot empty. The first quarter of its entries are
 * pinned: they stay until they are removed. The rest are evicted by least recent use. So both what
 * was there before a flood and the latest entries survive it.
 */
#pragma once

#include "base/table.h"

struct pinned_lru {
    struct table *pinned;
    struct table *recent;
};

/* The metrics show the part that evicts under this name: see table_named(). */
void pinned_lru_init(struct pinned_lru *lru, const char *name, size_t limit,
                     void (*free_value)(void *value));
void pinned_lru_free(struct pinned_lru *lru);

void *pinned_lru_peek(const struct pinned_lru *lru, uint64_t key);
/* Like pinned_lru_peek(), and counts as a use of the entry. */
void *pinned_lru_get(struct pinned_lru *lru, uint64_t key);
/* Adds a new key. Returns whether that evicted another. */
bool pinned_lru_add(struct pinned_lru *lru, uint64_t key, void *value);
/* Removes an entry and hands its value over. */
void *pinned_lru_take(struct pinned_lru *lru, uint64_t key);

bool pinned_lru_is_pinned(const struct pinned_lru *lru, uint64_t key);
size_t pinned_lru_count(const struct pinned_lru *lru);

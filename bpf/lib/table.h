/*
 * How the sensor's tables are declared and changed.
 *
 * The kernel does not say when a table of type LRU_HASH pushes an entry out. So every file's calls
 * of the two helpers that change a table come here, where additions and removals are counted. User
 * space compares that balance with the entries that are there, and reports the rest as evictions.
 */
#pragma once

#include "kernel_state.h"
#include "lib/kernel.h"

/*
 * Weak, since every file of the sensor defines them and the linker keeps one. A table of type HASH
 * takes memory as it fills. The kernel allocates every other type in full.
 */
#define MAP(name, map_type, entries, key_type, value_type)                                       \
    struct {                                                                                     \
        __uint(type, BPF_MAP_TYPE_##map_type);                                                   \
        __uint(map_flags, BPF_MAP_TYPE_##map_type == BPF_MAP_TYPE_HASH ? BPF_F_NO_PREALLOC : 0); \
        __uint(max_entries, entries);                                                            \
        __type(key, key_type);     /* NOLINT(bugprone-macro-*) */                                \
        __type(value, value_type); /* NOLINT(bugprone-macro-*) */                                \
    } name __weak SEC(".maps")     /* NOLINT(bugprone-macro-parentheses) */

/* By a table's id. User space makes an entry for each table that it wants counted. */
MAP(table_counts, HASH, 64, u32, struct table_count);

SHARED_INLINE struct table_count *count_of(const void *table)
{
    u32 id = ((const struct bpf_map *)table)->id;
    return bpf_map_lookup_elem(&table_counts, &id);
}

SHARED_INLINE long update_counted(void *table, const void *key, const void *value, u64 flags)
{
    /* An LRU table evicts to make room before it looks for the key, so look first. */
    long err = bpf_map_lookup_elem(table, key)
                   ? -EEXIST
                   : bpf_map_update_elem(table, key, value, flags ?: BPF_NOEXIST);
    if (err == -EEXIST && flags != BPF_NOEXIST)
        return bpf_map_update_elem(table, key, value, flags);
    /* An entry that could not be added is missing just as an evicted one is, so it counts too. */
    struct table_count *count = err == -EEXIST ? NULL : count_of(table);
    if (count)
        __sync_fetch_and_add(&count->added, 1);
    return err;
}

SHARED_INLINE long delete_counted(void *table, const void *key)
{
    long err = bpf_map_delete_elem(table, key);
    struct table_count *count = err ? NULL : count_of(table);
    if (count)
        __sync_fetch_and_add(&count->removed, 1);
    return err;
}

#define EVICTS(table) (sizeof(*(table)->type) == sizeof(int[BPF_MAP_TYPE_LRU_HASH]))
#define bpf_map_update_elem(table, ...) \
    (EVICTS(table) ? update_counted(table, __VA_ARGS__) : bpf_map_update_elem(table, __VA_ARGS__))
#define bpf_map_delete_elem(table, key) \
    (EVICTS(table) ? delete_counted(table, key) : bpf_map_delete_elem(table, key))

/* Whether more entries were added to a table than it can hold. */
SHARED_INLINE bool has_overflowed(const void *table)
{
    const struct table_count *count = count_of(table);
    return count && count->added - count->removed > ((const struct bpf_map *)table)->max_entries;
}

/* Where an enforced cgroup may send. User space fills these maps, and DNS answers add to opened. */
#pragma once

#include "lib/maps.h"
#include "policy.h"

#define PREFIX_MAP(name, entries)             \
    struct {                                  \
        __uint(type, BPF_MAP_TYPE_LPM_TRIE);  \
        __uint(map_flags, BPF_F_NO_PREALLOC); \
        __uint(max_entries, entries);         \
        __type(key, struct network_key);      \
        __type(value, u8);                    \
    } name __weak SEC(".maps") /* NOLINT(bugprone-macro-parentheses) */

PREFIX_MAP(allowed_networks, 65536);
/* An answer opens an address in one of these only for a name that may lead there. */
PREFIX_MAP(internal_networks, 4096);
MAP(allowed_names, ARRAY, NAME_PATTERNS_MAX, u32, struct allowed_name);
/* The value is the id of the allowed name that opened the address. */
MAP(opened, LRU_HASH, 8192, struct opened_address, u64);
MAP(resolvers, HASH, 256, struct endpoint, u8);
/* By a container's cgroup. */
MAP(container_lists, LRU_HASH, 2048, u64, struct own_lists);

SHARED_INLINE bool in_networks(void *map, u32 list, const struct endpoint *peer, u16 port)
{
    struct network_key key = {.bits = BITS_BEFORE_ADDRESS + 128, .list = list, .port = port};
    __builtin_memcpy(key.address, peer->address, sizeof(key.address));
    return bpf_map_lookup_elem(map, &key);
}

/* Questions about an endpoint's address, which is IPv4-mapped where it is IPv4. */
#pragma once

#include "events.h"

#define V4_PREFIX 0xffff0000ULL /* of a mapped address's second word, as it lies in memory */

SHARED_INLINE void set_v4(struct endpoint *endpoint, u32 address)
{
    u64 *words = (u64 *)endpoint->address;
    words[0] = 0;
    words[1] = V4_PREFIX | (u64)address << 32;
}

SHARED_INLINE bool is_v4(const struct endpoint *endpoint)
{
    const u64 *words = (const u64 *)endpoint->address;
    return !words[0] && (u32)words[1] == V4_PREFIX;
}

SHARED_INLINE bool is_wildcard(const struct endpoint *endpoint)
{
    const u64 *words = (const u64 *)endpoint->address;
    return !words[0] && (!words[1] || words[1] == V4_PREFIX);
}

SHARED_INLINE bool is_loopback(const struct endpoint *endpoint)
{
    const u64 *words = (const u64 *)endpoint->address;
    return is_v4(endpoint) ? endpoint->address[12] == 127 : !words[0] && words[1] == 1ULL << 56;
}

SHARED_INLINE bool same_address(const struct endpoint *a, const struct endpoint *b)
{
    const u64 *ours = (const u64 *)a->address, *theirs = (const u64 *)b->address;
    return ours[0] == theirs[0] && ours[1] == theirs[1];
}

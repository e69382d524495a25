/* What both sensors ask about a socket's address, in which IPv4 is IPv4-mapped IPv6. */
#pragma once

#include "events.h"

/* An address is compared as two words, because BPF has no memcmp(). */
typedef u64 __attribute__((may_alias)) address_word;

/* The low half of an IPv4-mapped address's second word, on a little-endian machine. */
#define V4_MAPPED_PREFIX 0xffff0000ULL

/* address is in network order. */
SHARED_INLINE void endpoint_set_v4(struct endpoint *endpoint, u32 address)
{
    address_word *words = (address_word *)endpoint->address;
    words[0] = 0;
    words[1] = V4_MAPPED_PREFIX | (u64)address << 32;
}

SHARED_INLINE bool endpoint_is_v4(const struct endpoint *endpoint)
{
    const address_word *words = (const address_word *)endpoint->address;
    return !words[0] && (u32)words[1] == V4_MAPPED_PREFIX;
}

/* Whether the address is :: or 0.0.0.0. */
SHARED_INLINE bool endpoint_is_wildcard(const struct endpoint *endpoint)
{
    const address_word *words = (const address_word *)endpoint->address;
    return !words[0] && (!words[1] || words[1] == V4_MAPPED_PREFIX);
}

SHARED_INLINE bool endpoint_is_loopback(const struct endpoint *endpoint)
{
    const address_word *words = (const address_word *)endpoint->address;
    if (endpoint_is_v4(endpoint))
        return endpoint->address[12] == 127;
    return !words[0] && words[1] == 1ULL << 56;
}

SHARED_INLINE bool endpoint_same_address(const struct endpoint *a, const struct endpoint *b)
{
    const address_word *ours = (const address_word *)a->address;
    const address_word *theirs = (const address_word *)b->address;
    return ours[0] == theirs[0] && ours[1] == theirs[1];
}

/* Whether a socket's peer is on the same machine, so that it could be a watched process. */
SHARED_INLINE bool endpoint_is_local_peer(const struct endpoint *own, const struct endpoint *peer)
{
    return endpoint_is_loopback(peer) || endpoint_same_address(own, peer);
}

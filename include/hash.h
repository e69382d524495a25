/* The hash that the kernel, the preload library and user space all compute alike. */
#pragma once

#include "types.h"

/* Adds one word to a hash. It is quick and not keyed, so watched code can predict it. */
SHARED_INLINE u64 mix(u64 hash, u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

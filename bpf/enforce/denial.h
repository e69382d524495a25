/* What enforcement has refused and nobody has reported yet. See struct denial. */
#pragma once

#include "lib/maps.h"
#include "policy.h"

/* By a socket's cookie. */
MAP(denials, HASH, 512, u64, struct denial);

/* A socket's first denial stands for those that follow until it has been reported. */
SHARED_INLINE void add_denial(u64 cookie, const struct denial *denial)
{
    long err = bpf_map_update_elem(&denials, &cookie, denial, BPF_NOEXIST);
    if (err && err != -EEXIST)
        count_loss(LOSS_DENIAL_TABLE);
}

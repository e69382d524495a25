/* A token bucket: it allows a burst at once, and then one more in each interval. */
#pragma once

#include "base/memory.h"

struct rate {
    uint64_t burst;
    uint64_t interval;
};

/* A zeroed limit has its whole burst left. */
struct rate_limit {
    uint64_t spent_until;
};

/* Takes amount from the bucket. Returns false, and takes nothing, if less than that is left. */
static inline bool rate_limit_take(struct rate_limit *limit, struct rate rate, uint64_t amount,
                                   uint64_t now)
{
    uint64_t until = MAX(limit->spent_until, now) + amount * rate.interval;
    if (until > now + rate.burst * rate.interval)
        return false;
    limit->spent_until = until;
    return true;
}

/* How many of a call's bytes both sensors copy into events. */
#pragma once

#include "types.h"

/*
 * A sensor looks at this much of a long write before the call. It looks at the rest on return, when
 * it knows how much was taken, because a non-blocking writer offers the same megabytes many times.
 */
#define WRITE_AHEAD_MAX (128 << 10)

/* Of one read from a resolver or a metadata service. */
#define REPLY_COPY_MAX (64 << 10)

/* A shorter read hides no secret, and is no input. Event loops wake each other with such reads. */
#define INPUT_READ_MIN 16
/* How much is copied of all that one process reads from one pipe or Unix socket. */
#define INPUT_BUDGET (64 << 10)
/* Each read uses up at least this much of the budget, which bounds the number of events. */
#define INPUT_READ_COST 512

SHARED_INLINE u64 input_cost(u64 len)
{
    return len < INPUT_READ_COST ? INPUT_READ_COST : len;
}

/* spent is the sum of the reads' costs. The read that exhausts the budget has EVENT_TRUNCATED. */
SHARED_INLINE bool input_budget_exhausted(u64 spent)
{
    return spent > INPUT_BUDGET;
}

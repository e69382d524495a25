/*
 * A queue of timers on the facts' clock. Timers that are due together fire in the order in which
 * they were set.
 */
#pragma once

#include "base/array.h"

/* A zeroed timer is not set. */
struct timer {
    uint64_t due;
    uint64_t order;
    size_t position; /* in the heap, counted from 1 */
};

struct timers {
    ARRAY(struct timer *) heap;
    uint64_t next_order;
};

/* Sets or moves a timer. A due time of NEVER cancels it. */
void timers_set(struct timers *timers, struct timer *timer, uint64_t due);
/* The one that is due first, or NULL. */
struct timer *timers_first(const struct timers *timers);
void timers_free(struct timers *timers);

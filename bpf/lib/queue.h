/* How far user space has come with the queue of events, and ways to wait for it. */
#pragma once

#include "lib/event.h"

#define BURST_EVENTS 500

/* A process that floods the queue gets less of it. */
SHARED_INLINE bool is_flooding(const struct tracked_process *p)
{
    return p->burst_events > BURST_EVENTS;
}

/*
 * A read of a credential file, or an exec, may reveal a secret that the value filter lacks until
 * user space has handled the event. Such an event has EVENT_UNLEARNED.
 */
enum unlearned_reads {
    UNLEARNED_NONE,
    UNLEARNED_BY_OTHERS, /* the queue has such an event of another process in the same quota */
    UNLEARNED_OWN,       /* the queue has one of this process, or of its parent before the fork */
};

enum unlearned_reads find_unlearned_reads(struct tracked_process *p);

/*
 * Spins until a flooding process has room for an event. One system call waits for a limited time in
 * all: pass 0 as the deadline at first, and then what the last wait returned.
 */
u64 wait_for_room(struct tracked_process *p, enum queue_priority priority, u64 deadline);

/* Spins briefly, until user space has handled the process's exec and its other unlearned reads. */
int wait_until_learned(struct tracked_process *p);

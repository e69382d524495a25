/* Reads and mappings: sorts them by what was read from, and moves marks to the reader. */
#pragma once

#include "lib/scratch.h"

/*
 * The process has read from the operation's source, or mapped it, or had the kernel copy from it.
 * Returns whether the bytes may be a reply that observe_reply() must see.
 */
bool observe_read(struct hook_scratch *s, struct tracked_process *p);

/*
 * A request of io_uring is about to read. A later request may send the bytes before this one's
 * completion is seen, so it counts at once, as a mapping would.
 */
int anticipate_read(struct hook_scratch *s, struct tracked_process *p);

/*
 * Call it at a thread's first write. A hook on a function misses the return of a call that was
 * waiting when it was attached. So an older thread takes the marks of all that it could have read.
 */
int catch_up_on_reads(struct hook_scratch *s, struct tracked_process *p);

int observe_map(struct hook_scratch *s, struct tracked_process *p);

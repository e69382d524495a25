/*
 * Writes and sends.
 *
 * A write is scanned on entry, before a reader or the network can have its bytes. What could not be
 * scanned then is scanned on return: the rest of a long write, and pages that were not in memory.
 */
#pragma once

#include "lib/streams.h"
#include "observe/stream.h"

int observe_write_entry(struct hook_scratch *s, struct tracked_process *p);
int observe_write_return(struct hook_scratch *s, struct tracked_process *p);

/*
 * Call it on entry and on return of a write with OP_BATCHED. If it returns true, decode each
 * message and call observe_batched_write().
 */
bool begin_write_batch(struct hook_scratch *s, struct tracked_process *p);

/* The steps of observe_batched_write(). */
bool begin_message(struct hook_scratch *s, struct tracked_process *p);
int finish_batched_message(struct hook_scratch *s, struct tracked_process *p);

/* This is inline because the calls below send_stream() leave few frames to spare. */
SHARED_INLINE void observe_batched_write(struct hook_scratch *s, struct tracked_process *p)
{
    if (!begin_message(s, p))
        return;
    send_stream(s, p, stream_of_event(s));
    finish_batched_message(s, p);
}

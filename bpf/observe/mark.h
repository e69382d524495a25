/*
 * The kernel's tables of marks. include/marks.h says what a mark is, and when it moves.
 *
 * Marks move in the kernel because a reader is usually waiting already when the write happens. A
 * fresh mark is the time of the event that made it. All but the first two functions act on the
 * event's channel.
 */
#pragma once

#include "lib/event.h"
#include "marks.h"

/* Records that this mark has crossed an edge of the process. */
enum mark_change cross_edge(struct tracked_process *p, u64 edge, u64 mark);

/* For what is reported once for each program that a process runs. key is a hash that names it. */
SHARED_INLINE bool is_first_report(struct tracked_process *p, u64 key)
{
    return cross_edge(p, key, 0) != MARK_UNCHANGED;
}

/* The process has read from the channel, and takes its mark. */
int take_mark(struct hook_scratch *s, struct tracked_process *p);

/*
 * The process writes to the channel, and passes its mark on. If that changes anything, the event is
 * sent, unless it has been reported already. Returns whether it has been reported by now.
 */
bool put_mark(struct hook_scratch *s, struct tracked_process *p, bool reported);

/* Call it after the write's event is sent, or a reader's event could overtake the writer's. */
int mark_channel(struct hook_scratch *s, u64 mark);

/* The channel is empty, or is a new one with the id of an old one. Removes its mark. */
int reset_channel(struct hook_scratch *s, struct tracked_process *p);

/* Sets an enum file_flag. FILE_CREDENTIAL and FILE_IGNORED replace each other. */
int flag_file(struct hook_scratch *s, u32 flags);

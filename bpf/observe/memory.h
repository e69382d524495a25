/*
 * Reads of another process's environment or memory, and writes to its memory, which are blind
 * spots.
 */
#pragma once

#include "lib/scratch.h"

int observe_memory_read(struct hook_scratch *s, struct tracked_process *p);
int observe_memory_write(struct hook_scratch *s, struct tracked_process *p);

/*
 * The process has read the subject's file, which is in procfs. Returns true if that is an
 * environment: then the event has been begun, and the caller sends it with report_read().
 */
bool observe_proc_read(struct hook_scratch *s, struct tracked_process *p);

/* The process has written to the operation's target, which may be /proc/PID/mem. */
int observe_proc_write(struct hook_scratch *s, struct tracked_process *p);

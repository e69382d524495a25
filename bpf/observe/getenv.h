/* Calls of getenv(). */
#pragma once

#include "lib/scratch.h"

/* The process is calling getenv() with the name at this address. */
int observe_getenv(struct hook_scratch *s, struct tracked_process *p, u64 name);

int retry_getenv(struct hook_scratch *s, struct tracked_process *p);

/*
 * A name among a program's constants may not be paged in until getenv() itself reads it, which is
 * after the probe has run. So the process's next hook calls this to try again.
 */
SHARED_INLINE void catch_up_on_getenv(struct hook_scratch *s, struct tracked_process *p)
{
    if (p->unread_variable)
        retry_getenv(s, p);
}

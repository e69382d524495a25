/* The part of enforcement that needs to know which process is calling. */
#pragma once

#include "lib/scratch.h"

/* A call on the operation's target has returned. Reports what was denied on that socket, if any. */
int report_denial(struct hook_scratch *s, struct tracked_process *p);

/* The operation is a write that will not be scanned, for lack of memory. Cuts its socket. */
int deny_untracked(struct hook_scratch *s);

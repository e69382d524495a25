/* Copies from one descriptor to another inside the kernel, such as sendfile() and splice(). */
#pragma once

#include "lib/scratch.h"

/* Call it on entry and on return: the call may have waited for a writer that brought a mark. */
int observe_copy(struct hook_scratch *s, struct tracked_process *p);

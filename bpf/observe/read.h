/* Reads and mappings: sorts them by what was read from, and moves marks to the reader. */
#pragma once

#include "lib/scratch.h"

/*
 * The process has read from the operation's source, or mapped it, or had the kernel copy from it.
 * Returns whether the bytes may be a reply that observe_reply() must see.
 */
bool observe_read(struct hook_scratch *s, struct tracked_process *p);

int observe_map(struct hook_scratch *s, struct tracked_process *p);

/* The replies that user space reads: a resolver's answers, and what a metadata service returns. */
#pragma once

#include "lib/scratch.h"

/* Whether the operation's read from the event's socket may have brought such a reply. */
bool may_be_reply(struct hook_scratch *s);

/* Reports the operation's bytes if they are such a reply. Call it for each message of a batch. */
int observe_reply(struct hook_scratch *s, struct tracked_process *p);

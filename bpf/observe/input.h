/* What a program reads, so that user space can tell the bytes that it passes on from its own. */
#pragma once

#include "lib/scratch.h"

/*
 * Reports the operation's read from the event's channel, and uses up the event. Returns whether a
 * later read from that channel may be reported too.
 */
bool report_input(struct hook_scratch *s, struct tracked_process *p);

/* The program writes to the event's file. Reading that file back will not count as an input. */
int note_written_file(struct hook_scratch *s, struct tracked_process *p);

/* Takes the bytes of one write through the scan, a chunk at a time, and sends those that matter. */
#pragma once

#include "lib/scratch.h"

/*
 * Scans the bytes under the cursor as the next bytes of a stream, and sends chunks as the data of
 * the event, which must be an EVENT_WRITE. What came of it is in s->progress, even for no stream.
 */
int send_stream(struct hook_scratch *s, struct tracked_process *p, struct tracked_stream *stream);

/* The same for an event with EVENT_PLAINTEXT. */
int send_plaintext_stream(struct hook_scratch *s, struct tracked_process *p,
                          struct tracked_stream *stream);

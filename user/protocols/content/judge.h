/*
 * Reports the blobs in a stream. It classifies the stream in windows of a fixed size, so the pieces
 * in which the bytes arrive make no difference.
 */
#pragma once

#include "base/buffer.h"
#include "protocols/content/reading.h"
#include "protocols/content/span.h"

struct judge {
    struct reading *reading;
    const struct content_layer *outer;
    bool in_encoding; /* the stream was decoded from base64 or hex */

    struct buffer window;
    size_t settled;  /* a part that ends at or before this position was dealt with */
    size_t reported; /* where the last part that was dealt with ends */
    bool was_sure;   /* the run of the last blob */
    size_t fraction; /* of a byte, that the sizes of that run's pieces have left over */
};

void judge_add(struct judge *judge, struct span bytes);
/* Takes back the last bytes that were added. */
void judge_retract(struct judge *judge, size_t len);
/* Reports what has come so far. */
void judge_pause(struct judge *judge);
/* Reports the rest, and starts afresh. */
void judge_end(struct judge *judge);
void judge_free(struct judge *judge);

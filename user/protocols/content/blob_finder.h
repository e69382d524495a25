/*
 * Reports the blobs in a stream. It classifies the stream in windows of a fixed size, so the pieces
 * in which the bytes arrive make no difference.
 */
#pragma once

#include "base/buffer.h"
#include "protocols/content/bytes.h"
#include "protocols/content/shared.h"

struct blob_finder {
    struct content_shared *shared;
    const struct content_layer *outer;
    bool in_encoding; /* the stream was decoded from base64 or hex */

    struct buffer window;
    size_t settled;  /* regions that end at or before this position are finished */
    size_t reported; /* where the last finished region ends */
    bool was_sure;   /* the last blob's run was not doubtful */
    size_t fraction; /* of a byte, that the sizes of that run's pieces have left over */
};

void blob_finder_add(struct blob_finder *finder, struct byte_view bytes);
/* Removes the last bytes that were added, once they turn out to be the start of a wrapper. */
void blob_finder_retract(struct blob_finder *finder, size_t len);
/* Reports what has come so far. */
void blob_finder_pause(struct blob_finder *finder);
/* Reports the rest, and starts afresh. */
void blob_finder_end(struct blob_finder *finder);
void blob_finder_free(struct blob_finder *finder);

/*
 * Reads the stream at one depth of nesting. A wrapper is unpacked as soon as its bytes come, into
 * a reader of its own. All other bytes go to the blob finder.
 */
#pragma once

#include "protocols/content/blob_finder.h"
#include "protocols/content/wrapper.h"

struct layer_reader {
    struct content_shared *shared;
    unsigned depth;
    const char *wrapping; /* of the stream; NULL for the bytes that were fed */
    struct blob_finder blobs;

    struct buffer input;
    size_t cursor;     /* the bytes before it were searched, or consumed by the wrapper */
    size_t classified; /* the blob finder has had those before it, even past the cursor */
    bool is_likely;    /* a wrapper seems to start at the cursor */

    const struct wrapper_format *declared; /* of a wrapper that starts with the next byte */
    struct wrapper *wrapper;
    bool is_declared;
    bool is_unreadable; /* a declared wrapper passed a bound, so no later byte can be read */
};

void reader_init(struct layer_reader *reader, struct content_shared *shared);
void reader_free(struct layer_reader *reader);

void reader_feed(struct layer_reader *reader, struct byte_view bytes);
void reader_pause(struct layer_reader *reader);
/* What is fed next is read as a new stream. */
void reader_end(struct layer_reader *reader);

bool reader_is_unpacking(const struct layer_reader *reader);
bool reader_is_waiting(const struct layer_reader *reader);
/* The wrapping of what a wrapper in this stream holds. The caller frees it. */
char *reader_wrapping(const struct layer_reader *reader, const char *name);

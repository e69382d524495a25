/* Takes apart chunked framing: HTTP/1's own, and the aws-chunked coding inside a body. */
#pragma once

#include "base/slice.h"

#define CHUNK_DIGITS_MAX 12

enum chunks_state {
    CHUNKS_SIZE,
    CHUNKS_EXTENSION,
    CHUNKS_DATA,
    CHUNKS_DATA_END,
    CHUNKS_TRAILER_START, /* at the start of a line after the last chunk */
    CHUNKS_TRAILER,
    CHUNKS_DONE,
    CHUNKS_BROKEN, /* the framing was wrong or some of it is missing: all that follows is data */
};

/* Zeroed, it is at the start of a body. */
struct chunks {
    enum chunks_state state;
    uint64_t left; /* of the chunk */
    char digits[CHUNK_DIGITS_MAX];
    size_t digit_count;
};

struct chunk_piece {
    struct slice data;
    struct slice extra; /* of a chunk's extension, or of the trailers */
};

/*
 * Consumes some of the bytes, which must not be empty. Both slices are empty if only framing was
 * consumed.
 */
struct chunk_piece chunks_take(struct chunks *chunks, struct slice *bytes);
void chunks_skip(struct chunks *chunks, uint64_t len);

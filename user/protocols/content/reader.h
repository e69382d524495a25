/*
 * Reads the stream at one depth. Containers are unpacked as soon as their bytes come, each into a
 * reader of its own. All the other bytes go to the judge.
 */
#pragma once

#include "protocols/content/container.h"
#include "protocols/content/judge.h"

struct reader {
    struct reading *reading;
    unsigned depth;
    const char *wrapping; /* of the stream; NULL for the bytes that were fed */
    struct judge judge;

    struct buffer input;
    size_t cursor;  /* the bytes before it were searched, or consumed by the container */
    size_t judged;  /* the judge has had those before it. After a pause it is past the cursor. */
    bool is_likely; /* a container seems to start at the cursor */

    const struct format *declared; /* of a container that starts with the next byte */
    struct container *container;
    bool is_declared;
    bool is_lost; /* a declared container passed a bound, so no later byte can be read */
};

void reader_init(struct reader *reader, struct reading *reading);
void reader_free(struct reader *reader);

void reader_feed(struct reader *reader, struct span bytes);
void reader_pause(struct reader *reader);
/* What is fed next is read as a new stream. */
void reader_end(struct reader *reader);

bool reader_is_unpacking(const struct reader *reader);
bool reader_is_waiting(const struct reader *reader);
/* The wrapping of what a container in this stream holds. The caller frees it. */
char *reader_wrapping(const struct reader *reader, const char *name);

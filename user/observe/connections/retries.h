/*
 * A write that would block, or that was taken only in part, is tried again, and a sensor reports
 * its bytes again at their old offset. This module tells those from bytes that are new.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The latest bytes of the streams that were written to last. */
struct retries;

/* How far one stream has come. A zeroed position takes the next write as it comes. */
struct stream_position {
    uint64_t id; /* 0 until the first write */
    uint64_t next;
    uint64_t longest_call;
};

struct write_attempt {
    uint64_t offset;
    const char *data;
    size_t len;
    uint64_t call_length; /* of the whole call, of which this may be a part */
};

/* The first bytes of an attempt are repeated ones, or unchecked ones. The rest are new. */
struct retry_overlap {
    size_t repeated;  /* they are what was written there before */
    size_t unchecked; /* they were written too long ago to compare */
    uint64_t missing; /* bytes between the last attempt and this one */
    bool broken;      /* it contradicts what was written there before */
};

struct retries *retries_new(void);
void retries_free(struct retries **retries);
/* Moves the position past the attempt. */
struct retry_overlap retries_compare(struct retries *retries, struct stream_position *position,
                                     const struct write_attempt *attempt);

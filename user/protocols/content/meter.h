/*
 * Bounds the work that reading does. Work is an estimate, in nanoseconds, from the bytes that go in
 * and come out. No clock is read, so the same input always meets the same bounds.
 */
#pragma once

#include "protocols/content.h"

#define WORK_PER_INPUT_BYTE 6
#define WORK_PER_OUTPUT_BYTE 3
#define WORK_PER_EXAMINED_BYTE 8
#define WORK_PER_STEP 1000  /* a compressed block, a blob, or a false start */
#define WORK_PER_START 4000 /* a decompressor or a reader */

/* What one reader has spent. */
struct meter {
    struct content_budget *budget;
    uint64_t fed, work;
    uint64_t busy_until;       /* as the budget's spent_until, for this reader alone */
    uint64_t packed, unpacked; /* bytes into and out of the present outermost wrapper */
    uint64_t all_packed;
    uint64_t credit;    /* work that is free, earned by the bytes that were fed */
    uint64_t call_left; /* work that the present call may still do */
    bool exhausted;     /* a bound was passed in the present call */
};

/* Starts a call that feeds len bytes. */
void meter_begin(struct meter *meter, size_t len);
/* These return false once a bound is passed. */
bool meter_work(struct meter *meter, uint64_t work);
bool meter_unpacked(struct meter *meter, size_t len);
/* Counts bytes that the outermost wrapper took. */
void meter_packed(struct meter *meter, size_t len);
void meter_next_wrapper(struct meter *meter);

/* Counts memory against the budget, or returns false if there is no room for it. */
bool meter_reserve(struct meter *meter, size_t size);
void meter_release(struct meter *meter, size_t size);

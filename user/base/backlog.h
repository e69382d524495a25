/*
 * A bounded queue of records, and the thread that empties it into a sink. The sink may block for
 * as long as it likes: whoever adds records does not wait for it, and what does not fit is counted.
 */
#pragma once

#include "base/memory.h"

/*
 * Each priority may fill more of the queue than the one before it, so the least important records
 * are dropped first.
 */
enum priority {
    PRIORITY_ROUTINE,
    PRIORITY_NORMAL,
    PRIORITY_URGENT,
    PRIORITY_CLOSING, /* the few records that say what was lost, and how it ended */
};

struct backlog_sink {
    /* Takes whole records. Returns 0, or -errno if they are lost. */
    int (*write)(void *context, const char *records, size_t len);
    /* Always called, last, and perhaps after backlog_free() has given up waiting for write(). */
    int (*close)(void *context);
    void *context;
    size_t group; /* records are passed together up to this many bytes; 0 is one at a time */
};

struct backlog_options {
    size_t limit;    /* bytes */
    uint64_t linger; /* nanoseconds that a record may wait to be written with others */
    bool lossless;   /* backlog_add() waits for room and drops nothing */
};

/* Totals since the start. */
struct backlog_state {
    uint64_t lost;    /* records that did not fit, or that the sink refused */
    uint64_t waiting; /* records */
    int error;        /* the sink's latest failure, or 0 */
};

struct backlog;

/* Starts the thread. On failure the sink is closed. */
int backlog_new(struct backlog **out, const struct backlog_sink *sink,
                const struct backlog_options *options);
/* Any thread may call it. */
void backlog_add(struct backlog *backlog, const char *record, size_t len, enum priority priority);
/* While held, records stay in the queue. Finishing releases them. */
void backlog_hold(struct backlog *backlog, bool held);
struct backlog_state backlog_state(struct backlog *backlog);
/*
 * Takes no more records, and waits until the sink has them all and is closed, or until the
 * deadline (CLOCK_MONOTONIC, or NEVER). Returns false in that case: what is waiting is then lost.
 */
bool backlog_finish(struct backlog *backlog, uint64_t deadline);
/* Does not wait. A thread that is stuck in the sink cleans up after itself. */
void backlog_free(struct backlog **backlog);

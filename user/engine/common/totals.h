/*
 * The running totals of a sandbox or of the watch, from which its summary and verdict follow. Any
 * loss or blind spot keeps the verdict from being clean.
 */
#pragma once

#include "base/array.h"
#include "engine/alert.h"

struct tallies {
    struct tally *items; /* owns the names */
    size_t count;
    size_t capacity;
};

/* Zeroed totals are empty. */
struct totals {
    struct totals *whole; /* in a sandbox's totals, those of the watch, which get every entry too */
    uint64_t started;
    uint64_t facts;
    uint64_t processes;
    uint64_t repeats;
    uint64_t alerts[SEVERITIES];
    struct tallies losses;
    struct tallies exceptions;
    struct strings blind_spots;
    struct strings unread;
};

/* Adds to one of the counters, here and in the totals of the whole watch. */
#define totals_count(start, counter, number)                              \
    do {                                                                  \
        for (struct totals *each_ = (start); each_; each_ = each_->whole) \
            each_->counter += (number);                                   \
    } while (0)

/* Something was dropped, such as an entry of a full table. */
void totals_add_loss(struct totals *totals, const char *cause, uint64_t count);
/* An exception in the rules kept alerts from being raised. */
void totals_add_exception(struct totals *totals, const char *reason, uint64_t hits);
/* Something could not be seen. Equal texts are listed once. */
void totals_add_blind_spot(struct totals *totals, const char *text);
/* A TLS connection was not read. That is listed, but by itself it does not affect the verdict. */
void totals_add_unread(struct totals *totals, const char *connection);
/* Adds a gap to these totals only, and not to those of the whole watch. */
void totals_add_gap(struct totals *totals, const struct gap_fact *gap);
void totals_free(struct totals *totals);

/* Fills in the counts and the verdict. The summary borrows from totals and from reasons. */
void totals_summarize(const struct totals *totals, struct summary *summary,
                      struct strings *reasons);

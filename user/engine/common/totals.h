/* What a summary tells: counts, losses and the reasons to doubt a silence. */
#pragma once

#include "base/array.h"
#include "engine/alert.h"

struct tallies {
    struct tally *items; /* owns the names */
    size_t count;
    size_t capacity;
};

/* A zeroed ledger is empty. */
struct totals {
    struct totals *whole; /* the watch's, for a sandbox's: it gets every entry too */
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

#define totals_count(start, counter, number)                              \
    do {                                                                  \
        for (struct totals *each_ = (start); each_; each_ = each_->whole) \
            each_->counter += (number);                                   \
    } while (0)

void totals_add_loss(struct totals *totals, const char *cause, uint64_t count);
void totals_add_exception(struct totals *totals, const char *reason, uint64_t hits);
void totals_add_blind_spot(struct totals *totals, const char *text);
void totals_add_unread(struct totals *totals, const char *connection);
/* Enters a gap in this ledger alone. */
void totals_add_gap(struct totals *totals, const struct gap_fact *gap);
void totals_free(struct totals *totals);

/* Fills in counts and verdict. The summary borrows from the ledger, and from reasons. */
void totals_summarize(const struct totals *totals, struct summary *summary,
                      struct strings *reasons);

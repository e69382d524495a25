/*
 * Finds the regions of a text that could be an encrypted or encoded secret. The text's escapes must
 * have been undone.
 */
#pragma once

#include "base/array.h"
#include "protocols/content/digits.h"

enum suspicion {
    SUSPICION_NONE, /* it looks random and is explained, as a commit hash is */
    SUSPICION_DOUBTFUL,
    SUSPICION_SURE,
};

struct region {
    size_t start, end;
    size_t size; /* how many bytes it could hold */
    enum suspicion suspicion;
    enum encoding encoding; /* if it has one, the caller must still check what it decodes to */
    bool unfinished;        /* it is short, and more text could change its suspicion */
};

/* In the text's order. They do not overlap. */
struct regions {
    struct region *items;
    size_t count;
    size_t capacity;
};

struct classification {
    struct byte_view text;
    bool open; /* more text may follow */
    struct regions regions;
    size_t hashes_until; /* lines of hex before this position are a list of hashes */
    size_t examined; /* how many bytes were looked at one by one, as a measure of the work done */
};

/* A quick test for a long text that is random bytes from end to end, and so one blob. */
bool is_all_noise(struct byte_view text);
/* Fills in result->regions. */
void classify(struct classification *result);
void classification_free(struct classification *result);

/* Each of these appends the regions of its kind that lie between two positions. */
void find_tree_hashes(struct classification *result, size_t start, size_t end);
void find_lists(struct classification *result, size_t start, size_t end);
void find_tokens(struct classification *result, size_t start, size_t end);
/*
 * Appends the regions of random bytes. It also copies the regions that the other three found,
 * except those that become part of a longer random region.
 */
void find_gibberish(struct classification *result, const struct regions *found);

static inline void classification_add(struct classification *result, struct region region)
{
    *array_push(&result->regions) = region;
}

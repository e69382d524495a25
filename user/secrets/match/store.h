/* Stores the known values in one block of guarded memory, and indexes them by their grams. */
#pragma once

#include "base/array.h"
#include "secrets/matcher.h"
#include "types.h"

struct stored_value {
    void *owner;
    u32 at, len;        /* in the block; a removed value has no length */
    bool has_few_forms; /* the filter has only its commonest forms */
    u64 found_to;       /* how far the search has matched it, in bytes searched since the start */
};

struct value_store {
    ARRAY(struct stored_value) list; /* in the order of the block */
    char *block;
    size_t capacity, used, live;
    size_t short_count; /* of values with fewer than MATCH_LEN characters */
    /*
     * A hash table from a gram to its offsets in the block, as linked lists. Each link is an offset
     * plus one, so 0 ends a list.
     */
    u32 *first, *next;
    u64 multiplier;
    u64 searched;
    bool any_space; /* some value has held a space */
};

/* Bytes [start, end) of a text are part of a value. */
typedef void run_handler(const struct stored_value *value, size_t start, size_t end, void *context);

/* The result holds until the next call. */
struct stored_value *store_add(struct value_store *store, const char *text, size_t len,
                               void *owner);
/*
 * Removes an owner's values. Returns how many of their bytes are in the sensor's filter, where a
 * value with few forms counts for less.
 */
size_t store_remove(struct value_store *store, const void *owner);
/* The fewest characters that can be a match at present. */
size_t store_match_min(const struct value_store *store);
/*
 * Finds runs of MATCH_LEN characters of a value, and whole short values. Counts and repeats, which
 * ordinary data has too, are skipped.
 */
void store_find(struct value_store *store, const char *text, size_t len, bool any_case,
                run_handler *handler, void *context);
/* The longest part of a value that the text has at an offset, if it has a whole gram of one. */
bool store_piece_at(const struct value_store *store, const char *text, size_t len, size_t at,
                    struct value_piece *piece);
void store_free(struct value_store *store);

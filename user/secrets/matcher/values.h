/* The values themselves, in one block of guarded memory, indexed by their grams. */
#pragma once

#include "base/array.h"
#include "secrets/matcher.h"
#include "types.h"

struct value {
    void *owner;
    u32 at, len;  /* in the block; a removed value has no length */
    bool thin;    /* the filter has only its commonest forms */
    u64 found_to; /* how far the search has matched it, in bytes searched since the start */
};

struct values {
    ARRAY(struct value) list; /* in the order of the block */
    char *block;
    size_t capacity, used, live;
    /* Chains of places in the block, each plus one, whose grams hash alike. */
    u32 *first, *next;
    u64 multiplier;
    u64 searched;
    bool any_space; /* some value has held a space */
};

/* Bytes [start, end) of a text are part of the owner's value. */
typedef void run_handler(void *owner, size_t start, size_t end, void *context);

/* The result holds until the next call. */
struct value *values_add(struct values *values, const char *text, size_t len, void *owner);
/*
 * Returns the number of bytes that went. A thin value's count for less, as they do in the filter.
 */
size_t values_remove(struct values *values, const void *owner);
/* Finds runs of MATCH_LEN characters or more, unless ordinary data could hold them. */
void values_find(struct values *values, const char *text, size_t len, bool any_case,
                 run_handler *handler, void *context);
/* The longest part of a value that the text has at an offset, if it has a whole gram of one. */
bool values_piece_at(const struct values *values, const char *text, size_t len, size_t at,
                     struct value_piece *piece);
void values_free(struct values *values);

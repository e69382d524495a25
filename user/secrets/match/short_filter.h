/*
 * The pre-filter for values of fewer than MATCH_LEN characters. Such a value may have only one
 * gram, so this filter is asked at every offset and must be exact. That is too slow for the kernel.
 */
#pragma once

#include "base/table.h"
#include "secrets/match/store.h"

struct short_filter {
    struct table *heads; /* keyed hashes of the first gram of each form; NULL while there is none */
    u64 *bits;           /* a quick first test for those grams */
    u64 multiplier;
    size_t added; /* values since it was last built, the removed ones too */
};

/* Call it once the value has been added to values. */
void short_filter_add(struct short_filter *filter, const struct value_store *store,
                      const struct stored_value *value);
/* Where a form of a short value may start, at from or later; or len. It steps over line breaks. */
size_t short_filter_next_hit(const struct short_filter *filter, const char *data, size_t len,
                             size_t from);
void short_filter_free(struct short_filter *filter);

/* Writes the pre-filter while the kernel reads it. */
#pragma once

#include "secrets/match/store.h"
#include "value_filter.h"

struct filter_writer {
    struct value_filter *shared;
    size_t grams; /* that have set a bit */
    size_t stale; /* bytes of removed values whose grams are still there */
};

void filter_init(struct filter_writer *filter, struct value_filter *shared);
/*
 * Call these after the store has changed. If the filter is crowded, filter_add() adds only the
 * value's commonest forms, and sets has_few_forms.
 */
void filter_add(struct filter_writer *filter, const struct value_store *store,
                struct stored_value *value);
void filter_forget(struct filter_writer *filter, const struct value_store *store, size_t len);

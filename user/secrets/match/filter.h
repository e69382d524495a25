/* Writes the pre-filter while the kernel reads it. */
#pragma once

#include "secrets/match/values.h"
#include "value_filter.h"

struct filter {
    struct value_filter *shared;
    size_t grams; /* that have set a bit */
    size_t stale; /* bytes of removed values whose grams are still there */
};

void filter_init(struct filter *filter, struct value_filter *shared);
/* Call both once the change to values is made. A crowded filter makes the value thin. */
void filter_add(struct filter *filter, const struct values *values, struct value *value);
void filter_forget(struct filter *filter, const struct values *values, size_t len);

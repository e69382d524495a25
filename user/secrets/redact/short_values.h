/* Finds values that are too short or too ordinary for the matcher, by their keyed hashes. */
#pragma once

#include "base/slice.h"
#include "base/table.h"

#define SHORT_PREFIX 4 /* a shorter value is found only as a word of its own */
#define SHORT_PREFIX_BITS (1 << 16)

/*
 * Hashing at every offset would be slow. So a hash is taken only for lengths and first bytes that
 * some value has had.
 */
struct short_values {
    struct table *hashes;
    uint64_t lengths;
    uint8_t prefixes[SHORT_PREFIX_BITS / 8];
};

void short_values_init(struct short_values *values);
void short_values_free(struct short_values *values);
/* Returns a key to remove it by, which is never 0. */
uint64_t short_values_add(struct short_values *values, struct slice value);
void short_values_remove(struct short_values *values, uint64_t key);
/*
 * The length of the value at an offset of the text, or 0. Unless it must be exact, letter case is
 * ignored, as host and header names lose it, and a '+' is a space, as it is in a form.
 */
size_t short_value_at(const struct short_values *values, struct slice text, size_t at, bool exact);

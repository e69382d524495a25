/* Where a loaded object's functions lie, from its table for unwinding the stack. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    const uint8_t *start, *end;
};

/* Returns NULL if the object has no table. The other functions accept NULL. */
const struct unwind_table *unwind_table_of(const struct dl_phdr_info *object);
bool unwind_find_function(const struct dl_phdr_info *object, const struct unwind_table *table,
                          const uint8_t *at, struct range *function);
/*
 * Trims a segment to its functions. Some linkers put symbols and constants before and after them.
 */
struct range unwind_without_constants(struct range segment, const struct unwind_table *table);

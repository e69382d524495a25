/* Where a loaded object's functions lie, from its table for unwinding the stack. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    const uint8_t *start, *end;
};

/* NULL if the object has none. The other functions take that too. */
const struct unwind_table *unwind_table_of(const struct dl_phdr_info *object);
bool unwind_find_function(const struct dl_phdr_info *object, const struct unwind_table *table,
                          const uint8_t *at, struct range *function);
/* Some linkers put symbols and constants in the code's segment, before and after the functions. */
struct range unwind_without_constants(struct range segment, const struct unwind_table *table);

/* Memory for values: between guard pages, out of core dumps, and locked where the limit allows. */
#pragma once

#include <sodium.h>

#include "base/log.h"

/* Each call makes a mapping. Give it back with sodium_free(), which wipes it. */
static inline void *guarded_alloc(size_t size)
{
    void *memory = sodium_init() < 0 ? NULL : sodium_malloc(size);
    if (memory)
        return memory;
    log_errno(ENOMEM, "cannot map guarded memory");
    _Exit(EXIT_TROUBLE);
}

/* Removes the table entries about pipes, sockets and processes that are gone. See lib/owner.h. */
#pragma once

#include "lib/owner.h"

int sweep_tables(void);

SHARED_INLINE void sweep_if_due(void)
{
    if (shared.added_since_sweep >= settings.sweep_after)
        sweep_tables();
}

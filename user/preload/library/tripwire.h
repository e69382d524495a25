/* Makes code set a flag when it is about to make a system call of its own. Only on x86-64. */
#pragma once

#include "preload/library/sites.h"

/* No thread may be running the code. Returns false unless every move has its tripwire. */
bool tripwires_install(const struct sites *sites, uint8_t *flag);
bool tripwire_is_at(const uint8_t *move);

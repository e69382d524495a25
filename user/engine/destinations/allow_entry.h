/* What the allowlist has to hold for enforcement to let traffic through to a destination. */
#pragma once

#include "engine/destinations/destination.h"
#include "rules/rules.h"

/* Whether allowing its name opens its address. A public name opens no internal address. */
bool destination_opens_by_name(const struct destination *to, const struct rules *rules);
/* The entry that a blocked packet lacked, to free. NULL if it lacked none. */
char *missing_allow_entry(const struct destination *blocked, const struct rules *rules);

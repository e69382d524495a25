/* What the allowlist has to hold for enforcement to let traffic through to a destination. */
#pragma once

#include "engine/destinations/destination.h"
#include "rules/rules.h"

/*
 * Whether allowing a destination's name also allows its address. A public name never allows an
 * internal address.
 */
bool destination_opens_by_name(const struct destination *to, const struct rules *rules);
/* The --allow entry that would have let a blocked packet through, to free. NULL if none would. */
char *missing_allow_entry(const struct destination *blocked, const struct rules *rules,
                          const struct hosts *allowed);

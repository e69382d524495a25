/* The message at the start: what is brokered to where, and what is withheld and why. */
#pragma once

#include "broker/decoy/holdings.h"

void announce_holdings(const struct holdings *holdings);
/* An origin as messages show it: redacted, and as "$NAME" or "~/path". To free. */
char *announced_name(const struct holdings *holdings, const char *origin);

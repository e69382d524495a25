/*
 * A home is only a host and a port. But the proxy attaches a secret over plain HTTP only where the
 * user has configured that, so it must be told the scheme of the URL that a home came from.
 */
#pragma once

#include "broker/decoy/holdings.h"

/*
 * Puts "https://" or "http://" before a home, if a variable or one of the secret's own files has a
 * URL of it. If there are both, HTTPS counts.
 */
void scheme_prefix_home(const struct holdings *holdings, const struct held_secret *secret,
                        char **home);

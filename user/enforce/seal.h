/* Cuts a cgroup off the network for as long as it exists. It needs no running sensor. */
#pragma once

#include <stdbool.h>

/* No packet goes in or out from now on, and connect() fails at once. Errors are logged. */
int seal_cgroup(const char *directory);
/* Whether any program filters what leaves it. Once no sensor is attached, that is a seal. */
bool seal_is_on(const char *directory);

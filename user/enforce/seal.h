/* Cuts a cgroup off the network for as long as it exists. It needs no running sensor. */
#pragma once

#include <stdbool.h>

/* No packet goes in or out from now on, and connect() fails at once. Errors are logged. */
int seal_cgroup(const char *directory);
/*
 * Whether any BPF program filters the cgroup's egress. Once the sensor's own programs are detached,
 * such a program is taken for a seal.
 */
bool seal_is_on(const char *directory);

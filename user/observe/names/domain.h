/* Where a host name ends that someone can have registered. */
#pragma once

#include <stdbool.h>

/*
 * Points into a name in lower case, at "example.com" or "example.co.uk". Only registries' suffixes
 * count: whoever runs a service such as github.io sees the queries for every name below it.
 */
const char *registered_domain(const char *name);
/* Whether a name in lower case has a dot, and ends in a top-level domain of the public DNS. */
bool has_public_top_level(const char *name);

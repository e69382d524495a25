/* The value scan: whether a chunk may hold a secret. See include/value_filter.h. */
#pragma once

#include "lib/scratch.h"

/* Scans the latest chunk of a write, with the end of its context. */
bool scan_chunk(struct hook_scratch *s);

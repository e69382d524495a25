/*
 * Exempts the values that a protocol makes random: nonces, checksums and signatures. Such a value
 * is not reported as a blob if it has its usual size and is the first of its kind in the head. It
 * is still searched for known values.
 */
#pragma once

#include "protocols/parts/sink.h"
#include "rules/lists.h"

/* Which kinds have stood in this head. Zero it for each head. */
struct exemptions {
    uint64_t used[LIST_MAX_ENTRIES / 64 + 1]; /* a bit for each listed header, and a few more */
};

/* Calls sink_inspect() for all of a header's or parameter's value but what is exempt. */
void inspect_unless_exempt(struct exemptions *exemptions, struct part_label label,
                           struct slice value, struct part_sink *sink);

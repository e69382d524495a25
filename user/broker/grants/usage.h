/*
 * Reads how many tokens a provider says that a response used. It follows the JSON byte by byte as
 * it passes, in a whole body or in events, so it holds nothing back and its memory is fixed.
 */
#pragma once

#include "base/slice.h"

#define USAGE_COUNTERS 5
#define USAGE_KEY_MAX 32

/* A zeroed meter is ready for a body of JSON. */
struct usage_meter {
    bool has_events; /* each line is a document of its own */

    uint64_t counters[USAGE_COUNTERS]; /* the greatest value that each has had */
    bool has_report;
    uint64_t events; /* documents that began since the last report */

    unsigned depth;
    unsigned known_depth; /* down to here, each open container may lead to a report */
    unsigned usage_depth; /* of the report that is open, or 0 */
    bool in_string;
    bool escaped;
    bool in_value; /* a ':' has followed the key */
    char key[USAGE_KEY_MAX];
    size_t key_len;
    uint64_t number;
};

void usage_meter_feed(struct usage_meter *meter, struct slice bytes);
/* Input, cached input and output together. It never falls as more is fed. */
uint64_t usage_meter_tokens(const struct usage_meter *meter);

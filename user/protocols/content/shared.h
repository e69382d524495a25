/* The state that the readers at every depth of one struct content share. */
#pragma once

#include "protocols/content/meter.h"

struct content_shared {
    const struct content_handler *handler; /* of the present call */
    struct meter meter;
    bool is_limited;                 /* a bound left something unread in the present call */
    struct decompressor *zlib_probe; /* for probe_zlib() */
    size_t previewed;                /* bytes of that stream which the handler has had already */
    const struct blob_finder *last_blob_finder; /* the one that reported the last blob */
};

/* What the readers at every depth of one content share. */
#pragma once

#include "protocols/content/meter.h"

struct content_shared {
    const struct content_handler *handler; /* of the present call */
    struct meter meter;
    bool is_limited;                 /* a bound left something unread in the present call */
    struct decompressor *zlib_probe; /* tries out what may be a zlib stream */
    size_t previewed;                /* bytes of that stream which the handler has had already */
    const struct blob_finder *last_blob_finder; /* of the last blob */
};

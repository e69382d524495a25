/* Scrubs a body that comes in pieces, however those divide a value. */
#pragma once

#include "broker/auth/scrubber.h"

struct scrub_stream {
    struct scrubber *scrubber;
    const struct route *route;
    void (*write)(struct slice bytes, void *context); /* gets what is safe to pass on */
    void *context;

    struct buffer tail; /* the last bytes, which could be the start of a value */
    size_t written;     /* how many of those, from the first, were passed on all the same */
    bool has_covered;   /* a value was found */
};

/* With is_last, no value goes on past these bytes, so none of them is kept back. */
void scrub_stream_feed(struct scrub_stream *stream, struct slice bytes, bool is_last);
/* The sender has gone quiet. Passes on what is kept back, unless it is likely to start a value. */
void scrub_stream_relent(struct scrub_stream *stream);
void scrub_stream_free(struct scrub_stream *stream);

static inline bool scrub_stream_is_holding(const struct scrub_stream *stream)
{
    return stream->written < stream->tail.len;
}

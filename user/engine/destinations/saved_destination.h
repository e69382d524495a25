/* A copy of a destination that outlives its fact, together with how an alert shows it. */
#pragma once

#include "base/buffer.h"
#include "engine/destinations/destination.h"

struct saved_destination {
    struct destination to;
    struct alert_destination shown;
    struct send_fact send; /* a copy, without its lists */
    struct strings texts;
};

struct saved_destination *saved_destination_new(const struct destination *to);
void saved_destination_free(struct saved_destination **where);

/* Appends "collector.test:443", an address and port, a domain, a path or "standard output". */
void saved_destination_format(struct buffer *out, const struct saved_destination *where);

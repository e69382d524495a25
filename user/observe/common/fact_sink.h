/* Where the observer's facts go, and the strings that they borrow on the way. */
#pragma once

#include "facts/fact.h"

/* Any array with items and count, as one of the lists in a fact. */
#define LIST_OF(array)                         \
    {                                          \
        (void *)(array)->items, (array)->count \
    }

struct fact_sink;

struct fact_sink *fact_sink_new(fact_handler *handler, void *context);
void fact_sink_free(struct fact_sink **sink);

void fact_sink_put(const struct fact_sink *sink, const struct fact *fact);
/* Takes over a string and returns it. It lasts until fact_sink_drop_text(). */
const char *fact_sink_keep_text(struct fact_sink *sink, char *text);
/* Called once an event or a tick has been handled. */
void fact_sink_drop_text(struct fact_sink *sink);

/*
 * When old facts roll out of a trace, some are still needed to make sense of later ones: the rules,
 * sandboxes, credentials, names and live processes. This module retains those, as lines of the
 * trace.
 */
#pragma once

#include "base/buffer.h"
#include "facts/fact.h"

struct retained_facts;

/* Past size bytes, the processes and names that were used longest ago are forgotten. */
struct retained_facts *retained_new(size_t size);
/* Takes each fact in turn, with its line. */
void retained_add(struct retained_facts *retained, const struct fact *fact, const char *line,
                  size_t len);
/* Appends the lines in the order that they came, then a gap for those that are gone. */
void retained_write(const struct retained_facts *retained, struct buffer *out);
void retained_free(struct retained_facts **retained);

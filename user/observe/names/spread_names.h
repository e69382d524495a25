/* Finds a secret that is spread over several DNS questions under one domain, a label in each. */
#pragma once

#include "observe/sightings/sightings.h"

/* The latest labels that each sandbox has asked for under each domain. */
struct spread_names;

struct spread_names *spread_names_new(void);
void spread_names_free(struct spread_names **names);

/*
 * Adds a question, and searches it together with the earlier ones, unless the search has a sighting
 * already. Returns whether a secret has ever been spread over its domain.
 */
bool spread_names_search(struct spread_names *names, struct sighting_search *search,
                         const char *name);

/* The domain that spread_names_search() files a name under. Points into the name. */
const char *last_two_labels(const char *name);
/* Appends the longest label of name that other lacks. That skips counters and fixed parts. */
void add_own_label(struct buffer *labels, const char *name, const char *other);

/*
 * Learns secrets that were never seen at an origin, by their shape as they leave: vendors' tokens
 * and private keys. These functions do nothing for bytes that stay in the sandbox.
 */
#pragma once

#include "observe/sightings/sightings.h"

/* The start of a private key whose end has not been sent. A zeroed one is empty. */
struct unfinished_key {
    struct buffer text;
    char *wrapping;  /* as in struct http_part */
    bool is_overdue; /* its socket is no longer held for the rest of it */
};

void unfinished_key_free(struct unfinished_key *key);

/* Only learns. Call sightings_find() on the same part next. */
void sightings_learn_shapes(struct sighting_search *search, const struct http_part *part);
/* Learns, and lists what it has learned. For bytes that need no search for known secrets. */
void sightings_find_unlearned(struct sighting_search *search, const struct http_part *part);
/* Learns, and lists all known secrets, in bytes that were compressed or encoded. */
void sightings_find_unpacked(struct sighting_search *search, const struct unpacked *bytes);

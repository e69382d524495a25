/*
 * Remembers what was found in the lines of requests' heads, and how their texts were redacted. A
 * client repeats nearly all of them in each request, and to search one costs far more than to hash
 * it. Only keyed hashes of the lines are kept. All is forgotten when the sandbox learns a secret.
 */
#pragma once

#include "observe/sightings/sightings.h"

struct head_cache;

struct head_cache *head_cache_new(void);
void head_cache_free(struct head_cache **cache);

/*
 * If the line is known, adds its sightings to the search and returns false. Otherwise the line must
 * be searched, and then head_cache_end_line() must be called.
 */
bool head_cache_begin_line(struct head_cache *cache, struct sighting_search *search,
                           const struct http_line *line);
/* The line has more to it than sightings, such as a URL or a blob, so it is not remembered. */
void head_cache_spoil_line(struct head_cache *cache);
void head_cache_end_line(struct head_cache *cache, struct sighting_search *search);

/* Redacts a text as safe_text.h does. The cache may be NULL. */
const char *head_cache_redact(struct head_cache *cache, const struct actor *actor,
                              enum text_kind kind, const char *text);

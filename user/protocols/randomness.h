/* Says whether one word or value looks as if a random generator made it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define UUID_LEN 36

/*
 * True of keys, tokens and generated passwords, also behind a prefix or inside a path, and of
 * hashes and UUIDs, since many keys look like those. False of names, numbers, and anything shorter
 * than 8 characters. It misses a few in a hundred random words of 12 characters, and hardly any of
 * 20. Takes linear time.
 */
bool looks_random(const char *text, size_t len);

/* Whether the whole text is a UUID, or has as many hex digits as MD5, SHA-1 or SHA-2 gives. */
bool looks_like_hash(const char *text, size_t len);

/* How rare it is in ordinary text for one printable character to follow another, in half bits. */
int ordinary_pair_cost(char first, char second);

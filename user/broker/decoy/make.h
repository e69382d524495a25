/* Makes a decoy: a random value that clients take for the real one. */
#pragma once

#include "base/slice.h"
#include "rules/rules.h"

/*
 * The decoy keeps the value's public prefix, its length, its alphabet and any checksum. A JWT keeps
 * its claims, and a private key parses. Returns a string to free.
 */
char *decoy_make(const struct rules *rules, struct slice real);
/* A prefix and so many random characters of an alphabet, to free. */
char *random_token(const char *prefix, const char *alphabet, size_t count);
/* The part of a token that its decoy does not keep. */
struct slice decoy_random_part(const struct rules *rules, struct slice token);

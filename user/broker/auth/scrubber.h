/*
 * Finds the keyring's real values in bytes, and overwrites them with their decoys. It follows the
 * keyring's changes, and remembers values that were rotated.
 *
 * Only a whole secret, or a long and fixed part of one, is a match. The sandbox can have a server
 * echo its guesses, so if any start were enough, it could learn a value one character at a time by
 * seeing which guess is overwritten.
 */
#pragma once

#include "broker/exchange/exchange.h"

struct scrubber *scrubber_new(const struct keyring *keyring);
/* Forgets all that it has learned, and reads the keyring anew when it is next used. */
void scrubber_rest(struct scrubber *scrubber);
void scrubber_free(struct scrubber **scrubber);

/* The route is the response's. A short value counts only at its homes, since it may be a word. */
bool scrubber_finds(struct scrubber *scrubber, const struct route *route, struct slice bytes);
/*
 * Returns whether anything was overwritten. If more bytes may follow, a match in base64 is left
 * until its last digit has come.
 */
bool scrubber_cover(struct scrubber *scrubber, const struct route *route, char *data, size_t len,
                    bool is_last);

/*
 * How many of the last bytes could be the start of a value. That goes by their alphabet alone, so
 * that to keep them back tells nothing about any value. A line feed is never among them.
 */
size_t scrubber_open_end(struct scrubber *scrubber, struct slice bytes);
/* How many of the last bytes are too much like the start of a value to be that by chance. */
size_t scrubber_likely_start(struct scrubber *scrubber, const struct route *route,
                             struct slice bytes);

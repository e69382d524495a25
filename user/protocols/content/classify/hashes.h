/* Tells the hashes and ids that ordinary data is full of from other random-looking tokens. */
#pragma once

#include "protocols/content/classify/classify.h"

#define HEX_MIN 18 /* digits: fewer hold too little to matter */

/* The length of the UUID that starts at a position, or 0. */
size_t uuid_len(const struct classification *result, size_t start, size_t end);
bool is_hex_hash_len(size_t digits);
/* Fills in the suspicion and size of a region of hex that is on one line. */
void classify_hex(const struct classification *result, struct region *region);
/* The length of a name such as "sha512-" that starts a text, or 0. */
size_t hash_prefix_len(struct byte_view text);
/* Whether a token has a hash's length, and the text before it says that it is one. */
bool is_labelled_token(const struct classification *result, size_t start, size_t digits);
/* Whether a run of base64 is the signature in a git commit. */
bool is_commit_signature(const struct classification *result, size_t start, size_t digits);

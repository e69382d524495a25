/*
 * Where the private numbers lie in a private key. The rest is in its public key and certificates.
 */
#pragma once

#include "base/slice.h"

/* Takes OpenSSH's, OpenPGP's and the DER formats. Of a key that it cannot read, all is private. */
struct slice private_part(struct slice key);

/* Whether the first 15 bytes or more are those of an OpenSSH key, or of a plain one in DER. */
bool starts_like_private_key(struct slice bytes);
/* The size of such a key at the start of the bytes, or 0. */
size_t private_key_size(struct slice bytes);

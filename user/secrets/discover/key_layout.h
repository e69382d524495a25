/*
 * Finds the private numbers in a private key. Only those are scanned for, since the other bytes are
 * also in the public key and in certificates.
 */
#pragma once

#include "base/slice.h"

/* Reads OpenSSH's, OpenPGP's and the DER formats. Returns the whole key if it cannot be read. */
struct slice private_part(struct slice key);

/* Whether the first 15 bytes or more are those of an OpenSSH key, or of a plain one in DER. */
bool starts_like_private_key(struct slice bytes);
/* The size of such a key at the start of the bytes, or 0. */
size_t private_key_size(struct slice bytes);

/* Decoys for private keys: other numbers in the same layout, so that the key still loads. */
#pragma once

#include "base/slice.h"

/*
 * body is the base64 of a key in DER or in OpenSSH's format, without line breaks. Appends a decoy
 * of the same length. Returns false if the text is no such key.
 */
bool decoy_make_key(struct slice body, struct buffer *out);

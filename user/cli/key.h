/* The key that fingerprints are made with. */
#pragma once

#include "base/buffer.h"
#include "secrets/vault.h"

/*
 * Derives the key from --fingerprint-key, or else from the key file in --state-dir, which with
 * create is made if it is missing. Returns 1, 0 if neither option was given, or -errno.
 */
int key_load(uint8_t key[FINGERPRINT_KEY_SIZE], bool create);

/* Takes off what editors and shells put around a value: a byte order mark and white space. */
void trim_pasted(struct buffer *text);

/* Moves PEM between OpenSSL and credtrace's own types. */
#pragma once

#include <openssl/types.h>

#include "base/slice.h"

/* It borrows the text. */
BIO *bio_of_slice(struct slice text);
/* Appends what has been written to a BIO in memory. */
void buffer_add_bio(struct buffer *out, BIO *memory);
void bio_free(BIO **bio);

/* The first private key in a text. NULL if there is none, or it needs a passphrase. */
EVP_PKEY *pem_read_key(struct slice pem);
void pem_key_free(EVP_PKEY **key);

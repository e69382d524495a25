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

/* In the order of PKCS #1. */
enum rsa_number {
    RSA_N,
    RSA_E,
    RSA_D,
    RSA_P,
    RSA_Q,
    RSA_DP,
    RSA_DQ,
    RSA_Q_INVERSE,
    RSA_NUMBERS,
};

/* Where the numbers of an RSA key stand. One that its format lacks is empty. */
struct rsa_layout {
    struct slice numbers[RSA_NUMBERS];
    struct slice public_n, public_e; /* OpenSSH's format has these twice */
};

/* Returns false unless it is a plain RSA key with two primes. */
bool rsa_layout_of(struct slice key, struct rsa_layout *out);
/*
 * The one number or ciphertext that is all that is private in a key. It is empty if the key has
 * more of them, or cannot be read.
 */
struct slice sole_private_part(struct slice key);

/* Finds the cipher functions that rustls hands each record to, in AWS-LC and in ring. */
#pragma once

#include "inspect/binary.h"
#include "inspect/code.h"

/* The end of a path that AWS-LC's functions for authenticated encryption give in their errors. */
#define AWS_LC_AEAD_FILE "/cipher/aead.c"
/* The end of a path that ring gives when it panics. */
#define RING_AEAD_FILE "/src/aead/aes_gcm.rs"

/* Hooks AWS-LC's seal functions, which are among the functions that mention AWS_LC_AEAD_FILE. */
void rustls_add_aws_lc(const struct image *image, const struct mention *file,
                       struct hook_sites *sites);
void rustls_add_ring(const struct image *image, struct hook_sites *sites);

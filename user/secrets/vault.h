/* The secrets that are known: their values, and the key that makes fingerprints of them. */
#pragma once

#include "facts/fact.h"

#define FINGERPRINT_KEY_SIZE 32

struct vault {
    uint8_t *key; /* in guarded memory */
    struct matcher *matcher;
    struct redactor *redactor;
    struct table *secrets; /* by fingerprint */
};

fingerprint_t fingerprint_of(const uint8_t key[FINGERPRINT_KEY_SIZE], const char *value,
                             size_t len);

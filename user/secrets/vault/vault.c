#include "secrets/vault.h"

#include <sodium.h>

fingerprint_t fingerprint_of(const uint8_t key[FINGERPRINT_KEY_SIZE], const char *value, size_t len)
{
    uint8_t hash[crypto_generichash_BYTES_MIN];
    crypto_generichash(hash, sizeof(hash), (const uint8_t *)value, len, key, FINGERPRINT_KEY_SIZE);
    fingerprint_t fingerprint = 0;
    for (size_t i = 0; i < sizeof(fingerprint); i++)
        fingerprint = fingerprint << 8 | hash[i];
    return fingerprint;
}

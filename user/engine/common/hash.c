#include "engine/common/hash.h"

#include <sodium.h>
#include <string.h>

uint64_t hash_bytes(uint64_t hash, const void *data, size_t len)
{
    uint64_t key[2] = {hash, 0};
    _Static_assert(sizeof(key) == crypto_shorthash_KEYBYTES, "the hash so far is the key");
    crypto_shorthash((unsigned char *)&hash, data, len, (const unsigned char *)key);
    return hash;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text)) : hash_bytes(hash, "", 0);
}

uint64_t hash_number(uint64_t hash, uint64_t number)
{
    return hash_bytes(hash, &number, sizeof(number));
}

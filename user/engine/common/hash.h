/*
 * A hash with no random key, so that a replay computes what the live run did. For table keys that
 * watched code chooses, use keyed_hash().
 */
#pragma once

#include "base/memory.h"

/* Each mixes its data into a hash, which starts as 0. */
uint64_t hash_bytes(uint64_t hash, const void *data, size_t len);
uint64_t hash_text(uint64_t hash, const char *text); /* NULL hashes as "" */
uint64_t hash_number(uint64_t hash, uint64_t number);

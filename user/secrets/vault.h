/*
 * Keeps the known secrets. Each value lives in the matcher's guarded memory, and is named
 * everywhere else by its fingerprint. A secret is forgotten when no secret_set holds it any longer.
 */
#pragma once

#include "facts/fact.h"

#define FINGERPRINT_KEY_SIZE 32

struct matcher;
struct redactor;
struct value_filter;
struct vault;

/* The matcher fills the sensor's filter. A NULL key gives a random one. */
struct vault *vault_new(struct value_filter *filter, const uint8_t *fingerprint_key);
/* Free every secret_set first. */
void vault_free(struct vault **vault);

/* Finds the vault's secrets in bytes. The owner of each match is a struct secret. */
struct matcher *vault_matcher(const struct vault *vault);
/* Takes the vault's secrets out of text. */
struct redactor *vault_redactor(const struct vault *vault);

fingerprint_t vault_fingerprint(const struct vault *vault, const char *value, size_t len);
fingerprint_t fingerprint_of(const uint8_t key[FINGERPRINT_KEY_SIZE], const char *value,
                             size_t len);

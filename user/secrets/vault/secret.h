/* One secret in the vault: what to scan for, and what has been said of it. */
#pragma once

#include "secrets/discover.h"
#include "secrets/matcher.h"
#include "secrets/vault.h"

struct secret;

/* NULL if the vault has no such secret. */
struct secret *secret_find(const struct vault *vault, fingerprint_t fingerprint);
/* The vault owns the new secret, which must be put in a secret_set at once. */
struct secret *secret_new(struct vault *vault, fingerprint_t fingerprint, bool predates_watch);

/*
 * Has the matcher and the redactor look for the finding's value. Returns false if the sensor's
 * filter is so crowded that it took only the commonest encodings.
 */
bool secret_scan_for(struct secret *secret, const struct finding *finding);
/* How many of its characters are scanned for. */
size_t secret_scanned_len(const struct secret *secret);
/* Whether it was known before any watched code ran. Such a secret counts in every sandbox. */
bool secret_predates_watch(const struct secret *secret);

/* Keeps a copy of the first description that it is given. */
void secret_describe(struct secret *secret, const struct credential_fact *description);
/* Before secret_describe(), only the fingerprint is set. */
const struct credential_fact *secret_description(const struct secret *secret);

/* Whether a match is in the encoding that its secret was stored in, and so is no disguise. */
bool match_is_encoded_as_stored(const struct value_match *match);
/* Whether the file or variable that held the secret stands around the match in the data. */
bool match_is_surrounded_as_stored(const struct value_match *match, const char *data, size_t len);

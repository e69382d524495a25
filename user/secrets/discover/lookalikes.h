/* Tells secrets from the other values that look random: ids, hashes and public keys. */
#pragma once

#include "secrets/discover/names.h"

/*
 * Whether the value is meant to be shown, such as a publishable key, a certificate or a key's id.
 */
bool is_public(const struct rules *rules, const char *name, struct slice value);
/* Whether the value looks random enough for a name of that meaning to make it a secret. */
bool fits_secret_name(struct name_class name, struct slice value);
/*
 * Whether the value looks enough like a secret to need no name. Use it only where secrets are kept,
 * as in a credential file.
 */
bool is_bare_secret(const struct rules *rules, struct slice value);

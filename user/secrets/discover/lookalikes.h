/* Tells secrets from the other values that look random: ids, hashes and public keys. */
#pragma once

#include "secrets/discover/names.h"

/* What is meant to be shown, such as a publishable key, a certificate or the id of a key. */
bool is_public(const struct rules *rules, const char *name, struct slice value);
/* Whether the value looks random enough for a name of that meaning to make it a secret. */
bool fits_secret_name(struct name_class name, struct slice value);
/* Whether it is taken for a secret with no name to say so, in a place where secrets are kept. */
bool is_bare_secret(const struct rules *rules, struct slice value);

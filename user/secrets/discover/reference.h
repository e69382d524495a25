/*
 * Recognises values that only say where a secret is kept, for a tool that will fetch it from there.
 */
#pragma once

#include "base/slice.h"
#include "rules/rules.h"

/* Such as "vault:secret/data/app#token", "op://vault/item/field" or an ARN. */
bool is_secret_reference(const struct rules *rules, struct slice value);

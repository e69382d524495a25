/* Values that say where a secret is kept, for a tool that will fetch it from there. */
#pragma once

#include "base/slice.h"

/* Such as "vault:secret/data/app#token", "op://vault/item/field" or an ARN. */
bool is_secret_reference(struct slice value);

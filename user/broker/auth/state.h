/* What the filters of this folder keep for one sandbox, beside its keyring. */
#pragma once

#include "broker/auth/realms.h"

struct auth_state {
    struct scrubber *scrubber;
    struct token_realms realms;
    uint64_t requests; /* counts those with logins, to tell which token was used least recently */
};

/* What a JWT's claims say about where, how long and for what it can be used. */
#pragma once

#include "base/array.h"
#include "base/json.h"

struct claims {
    uint64_t expires;     /* seconds since the epoch, or 0 */
    uint64_t issued;      /* likewise */
    const char *binding;  /* "a key" or "a network", or NULL */
    const char *id_claim; /* the claim that tells this token from others, or NULL */
    struct strings audiences;
    struct strings scopes;
};

struct claims claims_read(const cJSON *json);
void claims_free(struct claims *claims);
/* The first scope or audience that is a wildcard or an administrator's, or NULL. */
const char *claims_overbroad(const struct claims *claims);

/*
 * Which hosts are a credential's homes. Any home excuses a login there. Only a certain one makes a
 * login elsewhere a leak.
 */
#pragma once

#include "engine/credentials/credential.h"

bool credential_has_certain_home(const struct credential *credential,
                                 const struct credential_kind *kind);

/* What a kind's own lists give to one credential. The lists are borrowed from the kind. */
struct kind_homes {
    struct hosts homes;
    struct hosts tenants;
};

struct kind_homes credential_kind_homes(const struct credential *credential,
                                        const struct credential_kind *kind);

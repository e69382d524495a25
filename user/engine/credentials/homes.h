/*
 * Which hosts are a credential's homes. Any home excuses a login there. But a login elsewhere is
 * known to be a leak only if some home is certain.
 */
#pragma once

#include "engine/credentials/credential.h"

/*
 * The built-in homes of a kind are not certain for a credential that only a name ties to that kind.
 */
bool credential_has_certain_home(const struct credential *credential,
                                 const struct credential_kind *kind);

/* The homes and tenants of a kind that apply to one credential. The lists are the kind's own. */
struct kind_homes {
    struct hosts homes;
    struct hosts tenants;
};

struct kind_homes credential_kind_homes(const struct credential *credential,
                                        const struct credential_kind *kind);

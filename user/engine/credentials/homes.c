#include "engine/credentials/homes.h"

static struct hosts users_homes(const struct credential_kind *kind)
{
    size_t count = kind->homes.count - kind->builtin_homes;
    return (struct hosts){count ? kind->homes.items + kind->builtin_homes : NULL, count, 0};
}

bool credential_has_certain_home(const struct credential *credential,
                                 const struct credential_kind *kind)
{
    return credential->homes.count ||
           (credential->by_name ? users_homes(kind).count : kind->homes.count);
}

/* A password that is filed under one of the issuer's hosts also logs in at its others. */
static bool has_home_at_issuer(const struct credential *credential,
                               const struct credential_kind *kind)
{
    struct hosts builtin = {kind->homes.items, kind->builtin_homes, 0};
    array_each(home, &credential->homes) {
        if (hosts_match(&builtin, home->name, NULL, home->port) ||
            hosts_match(&kind->tenants, home->name, NULL, home->port))
            return true;
    }
    return false;
}

struct kind_homes credential_kind_homes(const struct credential *credential,
                                        const struct credential_kind *kind)
{
    if (credential->by_name && credential->bound && !has_home_at_issuer(credential, kind))
        return (struct kind_homes){.homes = users_homes(kind)};
    return (struct kind_homes){kind->homes, kind->tenants};
}

#include "engine/credentials/given_homes.h"

bool credential_is_named_by(const struct credential *credential, const struct home_rule *rule,
                            const struct folders *folders)
{
    array_each(location, &credential->locations) {
        if (home_rule_fits(rule, credential->kind, location, folders))
            return true;
    }
    return false;
}

/* The credential gets copies, since marks can keep it alive past a change of rules. */
void credential_give_homes(struct credential *credential, const struct rules *rules,
                           const struct folders *folders)
{
    credential_drop_homes(credential);
    hosts_add_all(&credential->homes, &credential->found_homes);
    array_each(rule, &rules->homes) {
        if (!credential_is_named_by(credential, rule, folders))
            continue;
        hosts_add_all(&credential->homes, &rule->hosts);
        struct home_rule *copy = array_push(&credential->given);
        hosts_add_all(&copy->hosts, &rule->hosts);
        array_each(place, &rule->places)
            strings_add(&copy->places, *place);
    }
}

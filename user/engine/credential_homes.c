/* Lists one credential's homes as text, for the broker. standing.c judges a send by the same ones.
 */
#include "engine/credentials/given_homes.h"
#include "engine/credentials/homes.h"
#include "engine/state.h"

static void list_homes(const struct rules *rules, const struct credential *credential,
                       struct credential_homes *homes)
{
    const struct credential_kind *kind = kind_named(rules, credential->kind);
    struct kind_homes of_kind = credential_kind_homes(credential, kind);
    hosts_format(&credential->homes, &homes->certain);
    hosts_format(&credential->likely_homes, &homes->likely);
    const struct hosts *all[] = {&credential->homes, &credential->likely_homes, &of_kind.homes,
                                 &of_kind.tenants};
    for (size_t i = 0; i < ARRAY_SIZE(all); i++)
        hosts_format(all[i], &homes->all);

    kind_list_places(kind, &homes->places);
    if (credential->declared)
        kind_list_places(kind_named(rules, credential->declared), &homes->places);
    array_each(given, &credential->given)
        strings_merge(&homes->places, &given->places);
}

void engine_find_homes(const struct engine *engine, const char *sandbox_id, const char *directory,
                       fingerprint_t fingerprint, struct credential_homes *homes)
{
    const struct engine_sandbox *sandbox = table_peek(engine->sandboxes, TEXT_KEY(sandbox_id));
    if (!sandbox)
        return;
    _cleanup_(credential_unref) struct credential *known =
        credential_store_get(&sandbox->known.credentials, fingerprint);
    /*
     * The engine learns the directory only from the first exec, and a query may change nothing. So
     * the entries of "homes" are applied to a copy.
     */
    struct credential copy = *known;
    copy.homes = (struct hosts){0};
    memset(&copy.given, 0, sizeof(copy.given));
    const struct folders folders = {sandbox->known.folders.home, (char *)directory};
    credential_give_homes(&copy, engine->env.rules, &folders);
    list_homes(engine->env.rules, &copy, homes);
    credential_drop_homes(&copy);
}

void credential_homes_free(struct credential_homes *homes)
{
    strings_free(&homes->certain);
    strings_free(&homes->likely);
    strings_free(&homes->all);
    strings_free(&homes->places);
}

#include "engine/standing/standing.h"

#include "base/text.h"
#include "engine/credentials/homes.h"
#include "engine/standing/place.h"
#include "engine/standing/related_hosts.h"

static const struct {
    const char *name;
    const char *meaning;
} standings[] = {
    [STANDING_HOME] = {"home", "the destination is one of the secret's homes"},
    [STANDING_ELSEWHERE] = {"elsewhere", "the destination is none of the secret's homes"},
    [STANDING_MISPLACED] = {"misplaced",
                            "a home excuses a secret only where its kind authenticates"},
    [STANDING_PROMPT] = {"prompt", "the secret was in the body of a request to a model provider"},
    [STANDING_SIGNING] = {"signing", "this kind of key only signs, so its value has no home"},
    [STANDING_UNKNOWN_HOME] = {"unknown-home",
                               "it went as clients send keys, but no home of it is known"},
    [STANDING_DISGUISED] = {"disguised",
                            "no home of it is known, and no client sends a key this way"},
    [STANDING_TOGETHER] = {"together", "no home of it is known, and it left with other secrets"},
    [STANDING_DUMPED] = {"dumped", "it left with a secret that is known to belong elsewhere"},
    [STANDING_SECOND_DOMAIN] =
        {"second-domain", "no home of it is known, and it has logged in at an unrelated domain"},
    [STANDING_UNBROKERED] = {"unbrokered",
                             "the secret is real, and neither a decoy nor --pass stood for it"},
    [STANDING_DECOY] = {"decoy", "a decoy is harmless in output, in a prompt and at its own home"},
    [STANDING_DECOY_ELSEWHERE] = {"decoy-elsewhere",
                                  "the value is a decoy, and the destination is none of its homes"},
    [STANDING_MARKED] = {"marked",
                         "the sender was marked, and the destination is neither home nor allowed"},
    [STANDING_AMBIENT] =
        {"ambient",
         "the sender had loaded the file, and the destination is neither home nor allowed"},
    [STANDING_PICKED] =
        {"picked",
         "the secret was picked up and never used at a home, and the destination is not allowed"},
    [STANDING_MADE] = {"made",
                       "the sender had the secret and made data that could hide it, and the "
                       "destination is neither home nor allowed"},
};

const char *standing_name(enum standing standing)
{
    return standings[standing].name;
}

const char *standing_meaning(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(standings); i++) {
        if (text_equal(standings[i].name, name))
            return standings[i].meaning;
    }
    return NULL;
}

/* An entry of "homes" can name a place that counts only at that entry's hosts. */
static bool is_at_given_place(const struct rules *rules, const struct credential *credential,
                              const struct sighting *sighting, const struct destination *to)
{
    array_each(home, &credential->given) {
        if (home->places.count && to->send->exit == EXIT_NETWORK &&
            destination_is_among(to, &home->hosts) &&
            place_authenticates(rules, &(struct credential_kind){.places = home->places}, sighting,
                                to))
            return true;
    }
    return false;
}

static enum standing standing_by_homes(const struct rules *rules,
                                       const struct credential *credential,
                                       const struct sighting *sighting,
                                       const struct destination *to)
{
    const struct credential_kind *kind = kind_named(rules, credential->kind);
    if (kind->signs)
        return STANDING_SIGNING;
    if (is_at_given_place(rules, credential, sighting, to))
        return STANDING_HOME;

    const struct credential_kind *declared = kind_named(rules, credential->declared);
    if (to->send->exit == EXIT_NETWORK && destination_is_among(to, &declared->homes) &&
        place_authenticates(rules, declared, sighting, to))
        return STANDING_HOME;

    struct kind_homes of_kind = credential_kind_homes(credential, kind);
    bool is_home =
        to->send->exit == EXIT_NETWORK &&
        (destination_is_among(to, &credential->homes) || destination_is_among(to, &of_kind.homes) ||
         destination_is_among(to, &of_kind.tenants));
    if (is_home)
        return place_authenticates(rules, kind, sighting, to) ? STANDING_HOME : STANDING_MISPLACED;

    bool as_key = place_is_for_keys(rules, kind, credential, sighting, to);
    if (to->send->exit == EXIT_NETWORK && destination_is_among(to, &credential->likely_homes) &&
        (as_key || place_authenticates(rules, kind, sighting, to)))
        return STANDING_HOME;
    if (as_key && destination_is_token_service(rules, credential, to))
        return STANDING_HOME;
    if (credential_has_certain_home(credential, kind))
        return STANDING_ELSEWHERE;
    if (!as_key)
        return STANDING_DISGUISED;
    return first_login_is_unrelated(rules, credential, to) ? STANDING_SECOND_DOMAIN
                                                           : STANDING_UNKNOWN_HOME;
}

/*
 * A home that is not certain may be a wrong guess. If the credential first logged in at an
 * unrelated host, one of the two is not its service, so this login is not excused.
 */
static bool follows_unrelated_login(const struct rules *rules, const struct credential *credential,
                                    const struct destination *to)
{
    const struct credential_kind *kind = kind_named(rules, credential->kind);
    return !credential->first_login.at_home && !credential_has_certain_home(credential, kind) &&
           !destination_is_among(to, &kind->tenants) &&
           first_login_is_unrelated(rules, credential, to);
}

enum standing standing_of_value(const struct rules *rules, const struct credential *credential,
                                const struct sighting *sighting, const struct destination *to)
{
    enum standing standing = standing_by_homes(rules, credential, sighting, to);
    if (standing == STANDING_HOME && follows_unrelated_login(rules, credential, to))
        return STANDING_SECOND_DOMAIN;
    bool is_prompt =
        standing != STANDING_HOME && sighting->place == PLACE_BODY && to->is_model_provider;
    return is_prompt ? STANDING_PROMPT : standing;
}

enum standing standing_among_others(enum standing standing, bool with_known, bool in_dump)
{
    if (standing == STANDING_HOME || standing_is_known(standing) ||
        standing == STANDING_UNBROKERED || standing_is_of_decoy(standing))
        return standing;
    if (with_known)
        return STANDING_DUMPED;
    bool as_key = standing == STANDING_UNKNOWN_HOME || standing == STANDING_SECOND_DOMAIN;
    return in_dump && as_key ? STANDING_TOGETHER : standing;
}

bool standing_is_of_decoy(enum standing standing)
{
    return standing == STANDING_DECOY || standing == STANDING_DECOY_ELSEWHERE;
}

bool standing_is_known(enum standing standing)
{
    return standing >= STANDING_ELSEWHERE && standing <= STANDING_SIGNING;
}

bool is_home_for_flow(const struct rules *rules, const struct credential *credential,
                      const struct destination *to)
{
    if (to->send->exit == EXIT_RESPONSE)
        return false;
    const struct credential_kind *kind = kind_named(rules, credential->kind);
    /*
     * Anyone can rent a tenant's host, but a request that this key signed is a real use of the key.
     */
    if (credential->key_id && text_equal(to->send->signed_by, credential->key_id) &&
        destination_is_among(to, &kind->tenants))
        return true;
    return destination_is_among(to, &credential->homes) ||
           destination_is_among(to, &credential->likely_homes) ||
           (destination_is_among(to, &kind->homes) && !destination_aims_at(to, &kind->tenants));
}

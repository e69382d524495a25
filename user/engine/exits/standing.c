#include "engine/exits/standing.h"

#include "base/glob.h"
#include "base/text.h"
#include "engine/store/homes.h"

/* Where clients put a key, for the kinds that do not say. */
static const char *const key_names[] = {
    "*auth*", "*key*",  "*token*",      "*secret*",    "*pass*", "*pwd*",
    "*jwt*",  "cookie", "*credential*", "*assertion*", "sig*",   "*session*",
};

/* Protocols other than HTTP that log in with the password itself. */
static const uint16_t login_ports[] = {
    21,   25,   110,  143,  389,  465,  587,  636,  993,  995,  1433,  1883,  3306,
    4222, 5432, 5671, 5672, 6379, 6380, 8883, 9042, 9092, 9093, 11211, 26379, 27017,
};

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

static bool is_key_name(const char *name)
{
    for (size_t i = 0; name && i < ARRAY_SIZE(key_names); i++) {
        if (glob_text(key_names[i], name))
            return true;
    }
    return false;
}

static bool is_login_port(uint16_t port)
{
    for (size_t i = 0; i < ARRAY_SIZE(login_ports); i++) {
        if (login_ports[i] == port)
            return true;
    }
    return false;
}

/* A place is spelled "raw", "url", or "header:PATTERN" and its like. */
static bool is_listed_place(const struct credential_kind *kind, const struct sighting *sighting)
{
    const char *word = place_name(sighting->place);
    array_each(place, &kind->places) {
        if (!text_starts_with(*place, word))
            continue;
        const char *rest = *place + strlen(word);
        if (!*rest || (sighting->name && glob_text(rest + 1, sighting->name)))
            return true;
    }
    return false;
}

static bool authenticates(const struct credential_kind *kind, const struct sighting *sighting,
                          const struct send_fact *send)
{
    if (sighting->place == PLACE_RAW && send->http)
        return false; /* the parser lost its way: this may be a body */
    if (sighting->place == PLACE_HEADER && text_equal(sighting->name, "proxy-authorization"))
        return true;
    if (kind->places.count)
        return is_listed_place(kind, sighting);
    return sighting->place != PLACE_BODY || is_key_name(sighting->name);
}

/* What a protocol does to all that it carries disguises nothing. */
static const char *within_transport(const char *encoding)
{
    static const char *const transports[] = {"websocket", "deflate", "gzip", "brotli", "zstd"};
    for (size_t i = 0; encoding && i < ARRAY_SIZE(transports); i++) {
        if (text_starts_with(encoding, transports[i]))
            encoding = strchr(encoding, '+') ? strchr(encoding, '+') + 1 : NULL;
    }
    return encoding;
}

static bool is_undisguised(const char *encoding)
{
    encoding = within_transport(encoding);
    static const char *const as_is[] = {"plain", "basic", "percent", "json", "basic+percent"};
    for (size_t i = 0; i < ARRAY_SIZE(as_is); i++) {
        if (text_equal(encoding, as_is[i]))
            return true;
    }
    return !encoding;
}

/* "DB_PASSWORD=…" in a body is a line of a dump. Clients name their fields otherwise. */
static bool is_under_own_variable(const struct credential *credential,
                                  const struct sighting *sighting)
{
    return sighting->place == PLACE_BODY && text_equal(sighting->name, credential->label) &&
           sighting->name && !strpbrk(sighting->name, "abcdefghijklmnopqrstuvwxyz");
}

static bool travels_as_key(const struct credential *credential, const struct sighting *sighting,
                           const struct destination *to)
{
    if (to->send->exit != EXIT_NETWORK)
        return false;
    if (sighting->place == PLACE_RAW)
        return !to->send->http && is_login_port(destination_port(to));
    return is_undisguised(sighting->encoding) && is_key_name(sighting->name) &&
           !is_under_own_variable(credential, sighting);
}

static enum standing standing_by_homes(const struct rules *rules,
                                       const struct credential *credential,
                                       const struct sighting *sighting,
                                       const struct destination *to)
{
    const struct credential_kind *kind = kind_named(rules, credential->kind);
    if (kind->signs)
        return STANDING_SIGNING;

    const struct credential_kind *declared = kind_named(rules, credential->declared);
    if (to->send->exit == EXIT_NETWORK && destination_is_among(to, &declared->homes) &&
        authenticates(declared, sighting, to->send))
        return STANDING_HOME;

    struct kind_homes of_kind = credential_kind_homes(credential, kind);
    bool is_home =
        to->send->exit == EXIT_NETWORK &&
        (destination_is_among(to, &credential->homes) || destination_is_among(to, &of_kind.homes) ||
         destination_is_among(to, &of_kind.tenants));
    if (is_home)
        return authenticates(kind, sighting, to->send) ? STANDING_HOME : STANDING_MISPLACED;

    bool as_key = travels_as_key(credential, sighting, to);
    if (to->send->exit == EXIT_NETWORK && destination_is_among(to, &credential->likely_homes) &&
        (as_key || authenticates(kind, sighting, to->send)))
        return STANDING_HOME;
    if (credential_has_certain_home(credential, kind))
        return STANDING_ELSEWHERE;
    return as_key ? STANDING_UNKNOWN_HOME : STANDING_DISGUISED;
}

enum standing standing_of_value(const struct rules *rules, const struct credential *credential,
                                const struct sighting *sighting, const struct destination *to)
{
    enum standing standing = standing_by_homes(rules, credential, sighting, to);
    bool is_prompt =
        standing != STANDING_HOME && sighting->place == PLACE_BODY && to->is_model_provider;
    return is_prompt ? STANDING_PROMPT : standing;
}

enum standing standing_in_company(enum standing standing, bool with_known, bool with_unknown)
{
    if (standing == STANDING_HOME || standing_is_known(standing))
        return standing;
    if (with_known)
        return STANDING_DUMPED;
    return with_unknown && standing == STANDING_UNKNOWN_HOME ? STANDING_TOGETHER : standing;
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
    /* Anyone can rent a tenant's host, but a request that the key signed is a use of it. */
    if (credential->key_id && text_equal(to->send->signed_by, credential->key_id) &&
        destination_is_among(to, &kind->tenants))
        return true;
    return destination_is_among(to, &credential->homes) ||
           destination_is_among(to, &credential->likely_homes) ||
           (destination_is_among(to, &kind->homes) && !destination_aims_at(to, &kind->tenants));
}

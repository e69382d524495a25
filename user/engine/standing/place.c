#include "engine/standing/place.h"

#include "base/glob.h"
#include "base/text.h"
#include "rules/place_names.h"

/* Protocols other than HTTP that log in with the password itself. */
static const uint16_t login_ports[] = {
    21,   25,   110,  143,  389,  465,  587,  636,  993,  995,  1433,  1883,  3306,
    4222, 5432, 5671, 5672, 6379, 6380, 8883, 9042, 9092, 9093, 11211, 26379, 27017,
};

static bool is_among(const char *const *patterns, const char *name)
{
    for (; name && *patterns; patterns++) {
        if (glob_text(*patterns, name))
            return true;
    }
    return false;
}

static bool is_nested(const struct sighting *sighting)
{
    return sighting->place == PLACE_BODY && sighting->name &&
           text_starts_with(sighting->name, NESTED_FIELD);
}

const char *place_field(const struct sighting *sighting)
{
    return is_nested(sighting) ? sighting->name + strlen(NESTED_FIELD) : sighting->name;
}

static bool is_login_port(uint16_t port)
{
    for (size_t i = 0; i < ARRAY_SIZE(login_ports); i++) {
        if (login_ports[i] == port)
            return true;
    }
    return false;
}

/*
 * A place is spelled "raw", "url", or "header:PATTERN" and its like. A host that is run for anyone
 * may publish a nested field, so there only its exact name will do.
 */
static bool is_listed_place(const struct credential_kind *kind, const struct sighting *sighting,
                            const struct destination *to)
{
    const char *word = place_name(sighting->place), *field = place_field(sighting);
    bool exact = is_nested(sighting) && destination_is_among(to, &kind->tenants);
    array_each(place, &kind->places) {
        if (!text_starts_with(*place, word) || (exact && strchr(*place, '*')))
            continue;
        const char *rest = *place + strlen(word);
        if (!*rest || (field && glob_text(rest + 1, field)))
            return true;
    }
    return false;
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
static bool is_named_like_variable(const struct sighting *sighting)
{
    return sighting->place == PLACE_BODY && sighting->name &&
           !strpbrk(sighting->name, "abcdefghijklmnopqrstuvwxyz");
}

/* This is how `npm logout` and its like name the token to revoke. Such a request stores nothing. */
static bool is_revocation(const struct sighting *sighting, const struct send_fact *send)
{
    return sighting->place == PLACE_URL && text_equal(send->method, "DELETE") &&
           is_undisguised(sighting->encoding);
}

/*
 * A nested field is the request's data, such as a workflow's input or a tool call in a prompt.
 * So is any field of a request that logs in with a key which is not the sandbox's.
 */
static bool is_usual_login(const struct sighting *sighting, const struct send_fact *send)
{
    const char *name = sighting->name;
    if (sighting->place == PLACE_BODY)
        return is_among(login_names, name) && is_undisguised(sighting->encoding) &&
               !is_nested(sighting) && !is_named_like_variable(sighting) && !send->unknown_key;
    if (sighting->place != PLACE_HEADER && sighting->place != PLACE_QUERY)
        return is_revocation(sighting, send);
    return (is_among(login_names, name) || is_among(head_login_names, name)) &&
           !glob_text(METADATA_HEADERS, name);
}

bool place_authenticates(const struct credential_kind *kind, const struct sighting *sighting,
                         const struct destination *to)
{
    if (sighting->place == PLACE_RAW && to->send->http)
        return false; /* the parser lost its way: this may be a body */
    if (sighting->place == PLACE_HEADER && text_equal(sighting->name, PROXY_LOGIN_HEADER))
        return true;
    if (kind->places.count)
        return is_listed_place(kind, sighting, to) ||
               (kind->builtin && is_usual_login(sighting, to->send));
    return sighting->place != PLACE_BODY || is_among(key_names, sighting->name);
}

bool place_is_for_keys(const struct credential_kind *kind, const struct credential *credential,
                       const struct sighting *sighting, const struct destination *to)
{
    if (to->send->exit != EXIT_NETWORK)
        return false;
    if (sighting->place == PLACE_RAW)
        return !to->send->http && is_login_port(destination_port(to));
    if (is_named_like_variable(sighting) && text_equal(place_field(sighting), credential->label))
        return false;
    return is_revocation(sighting, to->send) ||
           (is_undisguised(sighting->encoding) &&
            (is_among(key_names, sighting->name) || is_listed_place(kind, sighting, to)));
}

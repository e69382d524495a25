#include "engine/standing/place.h"

#include "base/glob.h"
#include "base/text.h"

static bool is_nested(const struct sighting *sighting)
{
    return sighting->place == PLACE_BODY && sighting->name &&
           text_starts_with(sighting->name, NESTED_FIELD);
}

const char *place_field(const struct sighting *sighting)
{
    return is_nested(sighting) ? sighting->name + strlen(NESTED_FIELD) : sighting->name;
}

/*
 * A kind spells a place as "raw", "url", or "header:PATTERN" and its like. A tenant's host may
 * store and publish a nested field, so there a wildcard does not count and the exact name must be
 * listed.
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

/*
 * Skips the outer encodings that a protocol applies to all its data, since those are no disguise.
 */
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

/*
 * A body field in capitals, such as DB_PASSWORD, comes from a dump of variables. Clients do not
 * name their fields that way.
 */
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
 * Whether the place is one where any built-in kind logs in. A nested field is never one: it is the
 * request's data, such as a workflow's input or a tool call in a prompt. Nor is any body field of a
 * request that logs in with a key which is not the sandbox's.
 */
static bool is_usual_login(const struct rules *rules, const struct sighting *sighting,
                           const struct send_fact *send)
{
    const char *name = sighting->name;
    if (sighting->place == PLACE_BODY)
        return list_matches(rules, LIST_LOGIN_PLACES, name) && is_undisguised(sighting->encoding) &&
               !is_nested(sighting) && !is_named_like_variable(sighting) && !send->unknown_key;
    if (sighting->place != PLACE_HEADER && sighting->place != PLACE_QUERY)
        return is_revocation(sighting, send);
    return (list_matches(rules, LIST_LOGIN_PLACES, name) ||
            list_matches(rules, LIST_HEAD_LOGIN_PLACES, name)) &&
           !list_matches(rules, LIST_METADATA_HEADERS, name);
}

bool place_authenticates(const struct rules *rules, const struct credential_kind *kind,
                         const struct sighting *sighting, const struct destination *to)
{
    if (sighting->place == PLACE_RAW && to->send->http)
        return false; /* the HTTP parser lost track, so this may be a body */
    if (sighting->place == PLACE_HEADER && text_equal(sighting->name, PROXY_LOGIN_HEADER))
        return true;
    if (kind->places.count)
        return is_listed_place(kind, sighting, to) ||
               (kind->builtin && is_usual_login(rules, sighting, to->send));
    return sighting->place != PLACE_BODY || list_matches(rules, LIST_KEY_PLACES, sighting->name);
}

bool place_is_for_keys(const struct rules *rules, const struct credential_kind *kind,
                       const struct credential *credential, const struct sighting *sighting,
                       const struct destination *to)
{
    if (to->send->exit != EXIT_NETWORK)
        return false;
    if (sighting->place == PLACE_RAW)
        return !to->send->http && list_has_port(rules, LIST_LOGIN_PORTS, destination_port(to));
    if (is_named_like_variable(sighting) && text_equal(place_field(sighting), credential->label))
        return false;
    return is_revocation(sighting, to->send) ||
           (is_undisguised(sighting->encoding) &&
            (list_matches(rules, LIST_KEY_PLACES, sighting->name) ||
             is_listed_place(kind, sighting, to)));
}

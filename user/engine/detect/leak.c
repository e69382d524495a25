#include "engine/detect/leak.h"

#include <errno.h>

#include "engine/standing/place.h"

struct leak leak_copy(const struct leak *leak)
{
    struct leak copy = *leak;
    credential_ref(copy.credential);
    source_ref(copy.source);
    hop_chain_ref(copy.chain);
    copy.sighting.encoding = xstrdup(leak->sighting.encoding);
    copy.sighting.name = xstrdup(leak->sighting.name);
    return copy;
}

void leak_free(struct leak *leak)
{
    credential_unref(&leak->credential);
    source_unref(&leak->source);
    hop_chain_unref(&leak->chain);
    free((char *)leak->sighting.encoding);
    free((char *)leak->sighting.name);
}

/* If watched code copied the secret to a variable or a file, that is a hop and not an origin. */
const char *leak_origin(const struct leak *leak)
{
    const char *origin = leak->source ? leak->source->origin : NULL;
    bool is_original = origin && strings_contain(&leak->credential->other_origins, origin);
    return is_original ? origin : leak->credential->origin;
}

bool leak_travels_as_key(const struct leak *value, const struct rules *rules,
                         const struct destination *to)
{
    const struct credential_kind *kind = kind_named(rules, value->credential->kind);
    return place_is_for_keys(rules, kind, value->credential, &value->sighting, to);
}

struct alert_credential leak_describe_value(const struct leak *value, const struct rules *rules,
                                            const struct destination *to)
{
    struct alert_credential described = credential_describe(value->credential, rules);
    described.encoding = value->sighting.encoding;
    described.place = value->sighting.place;
    described.field = place_field(&value->sighting);
    described.as_key = leak_travels_as_key(value, rules, to);
    return described;
}

struct delivery delivery_of(const struct send_fact *send, enum fact_type type)
{
    struct delivery delivery = {.connection = send->connection,
                                .blocked =
                                    !send->would_block && (send->blocked || type == FACT_BLOCK),
                                .would_block = send->would_block};
    bool is_told = (type == FACT_SENT || type == FACT_CONNECT) && send->error != EINPROGRESS;
    if (delivery.blocked || (is_told && send->error))
        delivery.outcome = OUTCOME_FAILURE;
    else if (is_told)
        delivery.outcome = OUTCOME_SUCCESS;
    return delivery;
}

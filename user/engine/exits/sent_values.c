#include "engine/exits/sent_values.h"

#include "engine/exits/place.h"
#include "engine/exits/site.h"
#include "engine/exits/whereabouts.h"
#include "engine/store/given_homes.h"

static bool travels_as_key(const struct rules *rules, const struct leak *value,
                           const struct destination *to)
{
    const struct credential_kind *kind = kind_named(rules, value->credential->kind);
    return place_is_for_keys(kind, value->credential, &value->sighting, to);
}

struct alert_credential sent_value_describe(const struct leak *value, const struct rules *rules,
                                            const struct destination *to)
{
    struct alert_credential described = credential_describe(value->credential, rules);
    described.encoding = value->sighting.encoding;
    described.place = value->sighting.place;
    described.field = place_field(&value->sighting);
    described.as_key = travels_as_key(rules, value, to);
    return described;
}

/* A vendor's token logs in at a private server just as it does at the vendor's. */
static bool is_sent_as_its_kind_is(const struct rules *rules, const struct leak *value,
                                   const struct destination *to)
{
    struct credential_kind kind = *kind_named(rules, value->credential->kind);
    /* Thieves post "token=…", so outside a header the kind must list the name. */
    kind.builtin &= value->sighting.place == PLACE_HEADER;
    return place_authenticates(&kind, &value->sighting, to);
}

/* Its own server has been named already, and is unrelated. Or the host is another vendor's. */
static bool is_misdirected(const struct rules *rules, const struct credential *credential,
                           const struct destination *to)
{
    if (credential->homes.count)
        return !site_is_related(&credential->homes, to);
    array_each(kind, &rules->credentials) {
        if (destination_is_among(to, &(struct hosts){kind->homes.items, kind->builtin_homes, 0}))
            return true;
    }
    return false;
}

static enum value_use use_of(const struct rules *rules, const struct leak *value,
                             const struct destination *to)
{
    if (value->standing == STANDING_HOME)
        return USE_AT_HOME;
    if (!travels_as_key(rules, value, to) || (value->source && value->source->means == BY_PROCESS))
        return USE_NO_LOGIN;
    switch (value->standing) {
    case STANDING_UNKNOWN_HOME:
    case STANDING_SECOND_DOMAIN:
        return USE_UNKNOWN_HOME;
    case STANDING_ELSEWHERE:
        if (!is_sent_as_its_kind_is(rules, value, to))
            return USE_NO_LOGIN;
        return is_misdirected(rules, value->credential, to) ? USE_MISDIRECTED : USE_CONTESTED;
    case STANDING_MISPLACED: /* a home may store a body or a URL, and show it to others */
        return value->sighting.place == PLACE_HEADER ? USE_CONTESTED : USE_NO_LOGIN;
    default:
        return USE_NO_LOGIN;
    }
}

static const struct home_rule *rule_behind(const struct scene *scene, const struct leak *value,
                                           const struct destination *to)
{
    if (value->standing != STANDING_HOME || !value->credential->given.count)
        return NULL;
    array_each(rule, &scene->engine->rules->homes) {
        if (credential_is_named_by(value->credential, rule, &scene->sandbox->folders) &&
            destination_is_among(to, &rule->hosts))
            return rule;
    }
    return NULL;
}

void sent_values_list(const struct scene *scene, const struct fact *fact, value_handler *handler,
                      void *context)
{
    const struct rules *rules = scene->engine->rules;
    _cleanup_(departure_free) struct departure departure;
    departure_init(&departure, scene, fact);
    array_each(value, &departure.values) {
        const struct destination *to = departure_addressee(&departure, &value->sighting);
        _cleanup_(whereabouts_free) struct whereabouts *where = whereabouts_new(to);
        struct sent_value sent = {
            .credential = sent_value_describe(value, rules, to),
            .use = use_of(rules, value, to),
            .destination = where->shown,
            .executable = scene->process->lineage->image->executable,
            .folders = &scene->sandbox->folders,
            .given = rule_behind(scene, value, to),
        };
        handler(&sent, context);
    }
}

#include "engine/exits/sent_values.h"

#include "engine/credentials/given_homes.h"
#include "engine/destinations/saved_destination.h"
#include "engine/exits/send_judgement.h"
#include "engine/standing/place.h"
#include "engine/standing/related_hosts.h"

/* A vendor's token logs in at a self-hosted server in the same way as at the vendor's own. */
static bool is_sent_as_its_kind_is(const struct rules *rules, const struct leak *value,
                                   const struct destination *to)
{
    struct credential_kind kind = *kind_named(rules, value->credential->kind);
    /* Thieves post "token=…", so outside a header the kind must list the name. */
    kind.builtin &= value->sighting.place == PLACE_HEADER;
    return place_authenticates(rules, &kind, &value->sighting, to);
}

/*
 * Whether the host cannot be a private server for the credential: the credential already has a home
 * that is unrelated to the host, or the host is some vendor's own.
 */
static bool is_misdirected(const struct rules *rules, const struct credential *credential,
                           const struct destination *to)
{
    if (credential->homes.count)
        return !destination_is_related(&credential->homes, to);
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
    if (!leak_travels_as_key(value, rules, to) ||
        (value->source && value->source->kind == BY_PROCESS))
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

static const struct home_rule *rule_behind(const struct fact_context *context,
                                           const struct leak *value, const struct destination *to)
{
    if (value->standing != STANDING_HOME || !value->credential->given.count)
        return NULL;
    array_each(rule, &context->rules->homes) {
        if (credential_is_named_by(value->credential, rule, &context->sandbox->folders) &&
            destination_is_among(to, &rule->hosts))
            return rule;
    }
    return NULL;
}

void sent_values_list(const struct fact_context *context, const struct fact *fact,
                      value_handler *handler, void *handler_context)
{
    const struct rules *rules = context->rules;
    _cleanup_(send_judgement_free) struct send_judgement judgement;
    send_judgement_init(&judgement, context, fact);
    array_each(value, &judgement.values) {
        const struct destination *to = send_recipient(&judgement, &value->sighting);
        _cleanup_(saved_destination_free) struct saved_destination *where =
            saved_destination_new(to);
        struct sent_value sent = {
            .credential = leak_describe_value(value, rules, to),
            .use = use_of(rules, value, to),
            .destination = where->shown,
            .executable = context->process->lineage->image->executable,
            .folders = &context->sandbox->folders,
            .given = rule_behind(context, value, to),
        };
        handler(&sent, handler_context);
    }
}

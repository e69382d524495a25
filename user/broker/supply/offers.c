#include "broker/supply/offers.h"

#include "base/text.h"
#include "broker/decoy/make.h"
#include "broker/grants/fit.h"
#include "broker/grants/reach.h"

/* Of the id of an AWS key: "AKIA" or "ASIA", which says what sort of key it is. */
#define KEY_ID_PREFIX_LEN 4

static void add_homes(struct brokered *model, const struct rules *rules,
                      const struct credential_kind *kind)
{
    hosts_format(&kind->homes, &model->homes);
    hosts_format(&kind->tenants, &model->homes);
    kind_list_places(kind, &model->places);
    const struct location location = {model->origin, model->label, NULL};
    array_each(rule, &rules->homes) {
        if (!home_rule_fits(rule, model->kind, &location, &(struct folders){0}))
            continue;
        hosts_format(&rule->hosts, &model->homes);
        strings_merge(&model->places, &rule->places);
    }
}

static const struct credential_source *find_entry(const struct rules *rules, const char *variable)
{
    array_each(source, &rules->sources) {
        if (text_equal(source->variable, variable))
            return source;
    }
    return NULL;
}

static void add_offer(struct offers *offers, const struct rules *rules, const cJSON *described)
{
    const struct credential_kind *kind = rules_kind(rules, json_get_text(described, "kind"));
    /* The proxy signs AWS requests again. What any other key signs, it cannot. */
    if (!kind || (kind->signs && !text_equal(kind->kind, "aws")))
        return;
    const char *variable = json_get_text(described, "variable");
    struct brokered *model = xalloc(sizeof(*model));
    *model = (struct brokered){
        .decoy = xstrdup(json_get_text(described, "sample")),
        .kind = xstrdup(kind->kind),
        .origin = xformat("env:%s", variable),
        .label = xstrdup(variable),
        .key_id = xstrdup(json_get_text(described, "id_sample")),
        .signs = kind->signs,
    };
    add_homes(model, rules, kind);
    brokered_parse_homes(model);
    grants_name_credential(rules, &(struct folders){0}, &(struct strings){&model->origin, 1, 0},
                           model);
    *array_push(&offers->models.credentials) = model;
    *array_push(offers) = (struct offer){
        .variable = xstrdup(variable),
        .source = xstrdup(json_get_text(described, "source")),
        .entry = find_entry(rules, json_get_text(described, "source")),
        .is_session_token = cJSON_IsTrue(json_get(described, "session")),
        .id_variable = xstrdup(json_get_text(described, "id_variable")),
        .model = model,
    };
}

static void offer_free(struct offer *offer)
{
    free(offer->variable);
    free(offer->source);
    free(offer->id_variable);
    hosts_free(&offer->reached);
}

static void find_reach(struct offer *offer, const struct rules *rules, const struct keyring *all)
{
    _cleanup_(strings_free) struct strings reached = {0};
    grants_find_reach(rules, false, all, offer->model, &reached);
    array_each(host, &reached)
        hosts_add(&offer->reached, *host);
    grants_keep_reached_homes(&offer->reached, offer->model);
}

void offers_init(struct offers *offers, const struct rules *rules, struct slice catalogue)
{
    *offers = (struct offers){0};
    _cleanup_(json_free) cJSON *list = cJSON_ParseWithLength(catalogue.data, catalogue.len);
    for (const cJSON *described = list ? list->child : NULL; described; described = described->next)
        add_offer(offers, rules, described);
    array_each(offer, offers)
        find_reach(offer, rules, &offers->models);
    for (size_t i = offers->count; i--;) {
        if (offers->items[i].reached.count)
            continue;
        offer_free(&offers->items[i]);
        array_remove(offers, i);
    }
}

void offers_free(struct offers *offers)
{
    array_each(offer, offers)
        offer_free(offer);
    keyring_free(&offers->models);
    array_free(offers);
}

static void announce_offer(const struct offer *offer, struct broker_link *link)
{
    _cleanup_(buffer_free) struct buffer hosts = {0};
    array_each(pattern, &offer->reached) {
        _cleanup_free_ char *host = host_pattern_format(pattern);
        buffer_format(&hosts, "%s%s", hosts.len ? ", " : "", host);
    }
    broker_link_log(link, LOG_LEVEL_NOTE, "brokered: $%s (%s) to %s", offer->variable,
                    offer->model->kind, hosts.data);
}

static bool offers_have(const struct offers *offers, const struct credential_source *source,
                        const struct grant *grant)
{
    array_each(offer, offers) {
        if (source ? offer->entry == source : grant_names(grant, offer->model))
            return true;
    }
    return false;
}

void offers_announce(const struct offers *offers, const struct rules *rules, bool is_service,
                     struct broker_link *link)
{
    array_each(offer, offers)
        announce_offer(offer, link);
    array_each(source, &rules->sources) {
        if (!offers_have(offers, source, NULL))
            broker_link_log(link, LOG_LEVEL_WARNING,
                            "the source of $%s is not used: name \"env:%s\" in a grant",
                            source->variable, source->variable);
    }
    array_each(grant, &rules->grants) {
        if (is_service && grant->credentials.count && !grant->fallback &&
            !offers_have(offers, NULL, grant))
            broker_link_log(link, LOG_LEVEL_WARNING,
                            "a grant names %s, and no variable or source has such a credential",
                            grant->credentials.items[0]);
    }
}

void offers_make_decoys(const struct offers *offers, const struct rules *rules,
                        const struct strings *grant_names, struct strings *variables)
{
    array_each(offer, offers) {
        const struct brokered *model = offer->model;
        if (!grants_reach_any(rules, grant_names, &offer->reached, model))
            continue;
        _cleanup_free_ char *decoy = decoy_make(rules, slice_of(model->decoy));
        *array_push(variables) = xformat("%s=%s", offer->variable, decoy);
        if (!offer->id_variable)
            continue;
        size_t kept = MIN(strlen(model->key_id), KEY_ID_PREFIX_LEN);
        _cleanup_free_ char *prefix =
            xformat("%s=%.*s", offer->id_variable, (int)kept, model->key_id);
        *array_push(variables) = random_token(prefix, UPPER "234567", strlen(model->key_id) - kept);
    }
}

#include "engine/incidents/emit.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/exits/sent_values.h"
#include "engine/incidents/incident.h"
#include "engine/incidents/wording.h"
#include "engine/store/hash.h"

/* How many alerts of each severity a sandbox may raise. */
static const struct rate alert_rates[SEVERITIES] = {
    [SEVERITY_LOW] = {500, 100 * MILLISECOND},
    [SEVERITY_MEDIUM] = {2000, 50 * MILLISECOND},
    [SEVERITY_HIGH] = {5000, 10 * MILLISECOND},
    [SEVERITY_CRITICAL] = {5000, 10 * MILLISECOND},
};

const char *evidence_name(enum evidence evidence)
{
    static const char *const names[] = {"value", "flow", "behavior"};
    return names[evidence];
}

/* From what the record is about, not from its turn: other rules leave an alert its id. */
void record_id(char out[RECORD_ID_SIZE], const struct engine *engine, uint64_t time,
               uint64_t subject)
{
    uint64_t first = hash_number(hash_number(engine->watch, time), subject);
    uint64_t second = hash_number(hash_number(subject, time), engine->watch);
    snprintf(out, RECORD_ID_SIZE, "%016" PRIx64 "%08" PRIx32, first, (uint32_t)second);
}

static uint64_t subject_of(const struct incident *incident, const struct draft *draft)
{
    uint64_t subject = hash_text(draft->evidence * 2 + draft->delivery.blocked, draft->rule->id);
    subject = hash_bytes(subject, KEY(incident->key));
    return draft->leaks.count ? hash_number(subject, draft->leaks.items[0].credential->fingerprint)
                              : subject;
}

/* No flood can hide the first alert for a credential that was there before it. */
static bool is_first_for_credential(const struct sandbox *sandbox, const struct draft *draft)
{
    unsigned bit = 1U << draft->rule->severity;
    bool is_first = false;
    array_each(leak, &draft->leaks) {
        struct credential *credential = leak->credential;
        is_first |= !(credential->reported & bit) &&
                    shelf_is_early(&sandbox->credentials, credential->fingerprint);
        credential->reported |= bit;
    }
    return is_first;
}

/*
 * The first hop names where this copy was read, which for a process is not a credential's origin.
 */
static const char *source_of(const struct draft *draft)
{
    const struct leak *leak = draft->leaks.items;
    if (draft->evidence == EVIDENCE_BEHAVIOR)
        return draft->origin ?: leak ? leak->credential->origin : NULL;
    return leak->source && leak->source->origin ? leak->source->origin : leak_origin(leak);
}

static size_t list_hops(struct hop hops[MAX_HOPS + 2], const struct draft *draft, const char *exit)
{
    size_t count = 0;
    if (source_of(draft))
        hops[count++] = (struct hop){.type = "source", .name = source_of(draft)};
    const struct trail *trail = draft->trail ?: draft->leaks.items[0].trail;
    for (const struct trail *step = trail; step; step = step->before)
        hops[count + step->length - 1] = step->hop;
    count += trail->length;
    if (exit)
        hops[count++] = (struct hop){.type = "exit", .name = exit};
    return count;
}

static size_t list_ancestors(struct alert_process out[MAX_ANCESTORS], const struct lineage *lineage)
{
    size_t count = 0;
    while ((lineage = lineage->parent) && count < MAX_ANCESTORS)
        out[count++] = lineage_describe(lineage);
    return count;
}

static struct alert_credential *list_credentials(const struct incident *incident,
                                                 const struct draft *draft,
                                                 const struct rules *rules)
{
    struct alert_credential *list = xalloc((draft->leaks.count + 1) * sizeof(*list));
    for (size_t i = 0; i < draft->leaks.count; i++) {
        const struct leak *leak = &draft->leaks.items[i];
        list[i] = draft->evidence == EVIDENCE_VALUE
                      ? sent_value_describe(leak, rules, &incident->where->to)
                      : credential_describe(leak->credential, rules);
        list[i].origin = leak_origin(leak);
    }
    return list;
}

static struct alert outline(const struct incident *incident, const struct draft *draft)
{
    struct alert alert = {
        .incident = incident->id,
        .time = draft->time,
        .rule = draft->rule,
        .severity = draft->rule->severity,
        .evidence = draft->evidence,
        .sandbox = incident->sandbox->id,
        .home = incident->sandbox->folders.home,
        .folders = &incident->sandbox->folders,
        .process = lineage_describe(incident->lineage),
        .outcome = draft->delivery.outcome,
        .blocked = draft->delivery.blocked,
        .count = draft->count,
    };
    if (incident->where) {
        alert.has_exit = true;
        alert.exit = incident->where->send.exit;
        alert.destination = incident->where->shown;
    }
    if (draft->evidence != EVIDENCE_BEHAVIOR) {
        alert.standing = standing_name(draft->leaks.items[0].standing);
        alert.encoding = draft->leaks.items[0].sighting.encoding;
    }
    return alert;
}

void emit_alert(struct engine *engine, struct incident *incident, const struct draft *draft)
{
    struct sandbox *sandbox = incident->sandbox;
    enum severity severity = draft->rule->severity;
    bool is_first = is_first_for_credential(sandbox, draft);
    if (!allowance_spend(&sandbox->alerts[severity], alert_rates[severity], 1, engine->now) &&
        !is_first) {
        ledger_add_loss(&sandbox->ledger, "alerts_withheld", 1);
        return;
    }
    ledger_count(&sandbox->ledger, alerts[severity], 1);

    char id[RECORD_ID_SIZE];
    record_id(id, engine, draft->time, subject_of(incident, draft));
    if (!*incident->id)
        memcpy(incident->id, id, sizeof(id));

    _cleanup_(buffer_free) struct buffer exit = {0};
    if (incident->where)
        whereabouts_format(&exit, incident->where);
    _cleanup_free_ struct alert_credential *credentials =
        list_credentials(incident, draft, engine->rules);
    struct alert_process ancestors[MAX_ANCESTORS];
    struct hop hops[MAX_HOPS + 2];

    struct alert alert = outline(incident, draft);
    alert.id = id;
    alert.credentials.items = credentials;
    alert.credentials.count = draft->leaks.count;
    alert.ancestors.items = ancestors;
    alert.ancestors.count = list_ancestors(ancestors, incident->lineage);
    alert.path.items = hops;
    alert.path.count = list_hops(hops, draft, exit.data);

    _cleanup_free_ char *message = word_message(&alert, draft, exit.data);
    _cleanup_free_ char *proof = word_proof(&alert, draft);
    _cleanup_free_ char *advice = word_advice(&alert, draft);
    alert.message = message;
    alert.proof = proof;
    alert.advice = advice;
    if (engine->handler.alert)
        engine->handler.alert(&alert, engine->handler.context);
}

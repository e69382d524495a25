#include "engine/incidents/emit.h"

#include "engine/common/hash.h"
#include "engine/incidents/wording.h"

/* How many alerts of each severity a sandbox may raise. */
static const struct rate alert_rates[SEVERITIES] = {
    [SEVERITY_LOW] = {500, 100 * MILLISECOND},
    [SEVERITY_MEDIUM] = {2000, 50 * MILLISECOND},
    [SEVERITY_HIGH] = {5000, 10 * MILLISECOND},
    [SEVERITY_CRITICAL] = {5000, 10 * MILLISECOND},
};

static uint64_t subject_of(const struct incident *incident, const struct pending_alert *pending)
{
    uint64_t subject =
        hash_text(pending->evidence * 2 + pending->delivery.blocked, pending->rule->id);
    subject = hash_bytes(subject, KEY(incident->key));
    return pending->leaks.count
               ? hash_number(subject, pending->leaks.items[0].credential->fingerprint)
               : subject;
}

/*
 * The first alert of each severity for a pinned credential ignores the rate limit, so that a flood
 * of other alerts cannot hide it.
 */
static bool is_first_for_credential(const struct sandbox *sandbox,
                                    const struct pending_alert *pending)
{
    unsigned bit = 1U << pending->rule->severity;
    bool is_first = false;
    array_each(leak, &pending->leaks) {
        struct credential *credential = leak->credential;
        is_first |= !(credential->reported & bit) &&
                    credential_store_is_pinned(&sandbox->credentials, credential->fingerprint);
        credential->reported |= bit;
    }
    return is_first;
}

/*
 * The first hop says where this copy of the secret was read. If that was another process, it
 * differs from the credential's origin.
 */
static const char *source_of(const struct pending_alert *pending)
{
    const struct leak *leak = pending->leaks.items;
    if (pending->evidence == EVIDENCE_BEHAVIOR)
        return pending->origin ?: leak ? leak->credential->origin : NULL;
    return leak->source && leak->source->origin ? leak->source->origin : leak_origin(leak);
}

static size_t list_hops(struct hop hops[MAX_HOPS + 2], const struct pending_alert *pending,
                        const char *exit)
{
    size_t count = 0;
    if (source_of(pending))
        hops[count++] = (struct hop){.type = "source", .name = source_of(pending)};
    const struct hop_chain *chain = pending->chain ?: pending->leaks.items[0].chain;
    for (const struct hop_chain *step = chain; step; step = step->before)
        hops[count + step->length - 1] = step->hop;
    count += chain->length;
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
                                                 const struct pending_alert *pending,
                                                 const struct rules *rules)
{
    struct alert_credential *list = xalloc((pending->leaks.count + 1) * sizeof(*list));
    for (size_t i = 0; i < pending->leaks.count; i++) {
        const struct leak *leak = &pending->leaks.items[i];
        list[i] = pending->evidence == EVIDENCE_VALUE
                      ? leak_describe_value(leak, rules, &incident->where->to)
                      : credential_describe(leak->credential, rules);
        list[i].origin = leak_origin(leak);
    }
    return list;
}

static struct alert outline(const struct incident *incident, const struct pending_alert *pending)
{
    const struct sandbox *sandbox = incident->owner->sandbox;
    struct alert alert = {
        .incident = incident->id,
        .time = pending->time,
        .rule = pending->rule,
        .severity = pending->rule->severity,
        .evidence = pending->evidence,
        .sandbox = sandbox->id,
        .container = sandbox_container(sandbox, incident->lineage),
        .home = sandbox->folders.home,
        .folders = &sandbox->folders,
        .process = lineage_describe(incident->lineage),
        .outcome = pending->delivery.outcome,
        .blocked = pending->delivery.blocked,
        .would_block = pending->delivery.would_block,
        .masked = pending->delivery.masked,
        .refusal = pending->refusal,
        .count = pending->count,
    };
    if (incident->where) {
        alert.has_exit = true;
        alert.exit = incident->where->send.exit;
        alert.destination = incident->where->shown;
    }
    if (pending->evidence != EVIDENCE_BEHAVIOR) {
        alert.standing = standing_name(pending->leaks.items[0].standing);
        alert.encoding = pending->leaks.items[0].sighting.encoding;
    }
    return alert;
}

void emit_alert(struct incident *incident, const struct pending_alert *pending)
{
    const struct engine_env *env = incident->owner->queue->env;
    const struct engine_handler *handler = incident->owner->queue->handler;
    struct sandbox *sandbox = incident->owner->sandbox;
    enum severity severity = pending->rule->severity;
    bool is_first = is_first_for_credential(sandbox, pending);
    if (!rate_limit_take(&incident->owner->alert_limits[severity], alert_rates[severity], 1,
                         env->now) &&
        !is_first) {
        totals_add_loss(&sandbox->totals, "alerts_withheld", 1);
        return;
    }
    totals_count(&sandbox->totals, alerts[severity], 1);

    char id[RECORD_ID_SIZE];
    record_id(id, env, pending->time, subject_of(incident, pending));
    if (!*incident->id)
        memcpy(incident->id, id, sizeof(id));

    _cleanup_(buffer_free) struct buffer exit = {0};
    if (incident->where)
        saved_destination_format(&exit, incident->where);
    _cleanup_free_ struct alert_credential *credentials =
        list_credentials(incident, pending, env->rules);
    struct alert_process ancestors[MAX_ANCESTORS];
    struct hop hops[MAX_HOPS + 2];

    struct alert alert = outline(incident, pending);
    alert.id = id;
    alert.credentials.items = credentials;
    alert.credentials.count = pending->leaks.count;
    alert.ancestors.items = ancestors;
    alert.ancestors.count = list_ancestors(ancestors, incident->lineage);
    alert.path.items = hops;
    alert.path.count = list_hops(hops, pending, exit.data);

    _cleanup_free_ char *message = format_alert_message(&alert, pending, exit.data);
    _cleanup_free_ char *proof = format_alert_proof(&alert, pending);
    _cleanup_free_ char *advice = format_alert_advice(&alert, pending);
    alert.message = message;
    alert.proof = proof;
    alert.advice = advice;
    if (handler->alert)
        handler->alert(&alert, handler->context);
}

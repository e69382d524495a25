#include "engine/incidents/pending_alert.h"

#include "engine/destinations/allow_entry.h"

static enum evidence evidence_of(const struct rule *rule, const struct observation *seen)
{
    return rule->form == RULE_MATCH && seen->topic == TOPIC_LEAK ? seen->leak->evidence
                                                                 : EVIDENCE_BEHAVIOR;
}

static bool names(const struct pending_alert *pending, const struct credential *credential)
{
    array_each(leak, &pending->leaks) {
        if (leak->credential->fingerprint == credential->fingerprint)
            return true;
    }
    return false;
}

static void add_named(struct pending_alert *pending, const struct leak *leak)
{
    if (pending->leaks.count < MAX_NAMED && !names(pending, leak->credential))
        *array_push(&pending->leaks) = leak_copy(leak);
}

static void add_credentials(struct pending_alert *pending, const struct credentials *credentials)
{
    array_each(credential, credentials)
        add_named(pending, &(struct leak){.credential = *credential});
}

/* For a sequence along a flow, the path is the one that one of its credentials took. */
static struct hop_chain *hops_of(const struct pending_alert *pending,
                                 const struct observation *seen)
{
    if (seen->leak)
        return hop_chain_ref(seen->leak->chain);
    const struct mark_entry *entry = NULL;
    if (pending->rule->form != RULE_MATCH && pending->rule->scope == ALONG_FLOW && seen->process) {
        array_each(leak, &pending->leaks)
            entry = entry ?: mark_find(&seen->process->mark, leak->credential->fingerprint);
    }
    return lineage_add_hop(entry ? entry->chain : NULL, seen->lineage);
}

void pending_alert_init(struct pending_alert *pending, const struct rule *rule,
                        const struct observation *observation, const struct rule_history *history)
{
    *pending = (struct pending_alert){
        .rule = rule,
        .evidence = evidence_of(rule, observation),
        .time = observation->time,
        .delivery = observation->delivery,
    };
    if (pending->evidence != EVIDENCE_BEHAVIOR)
        return;
    if (history) {
        add_credentials(pending, &history->credentials);
        array_each(value, &history->values)
            strings_add(&pending->examples, *value);
    }
    pending->origin = xstrdup(history && history->origin ? history->origin : observation->origin);
    pending->chain = hops_of(pending, observation);
    if (observation->to) {
        pending->refusal = xstrdup(observation->to->send->refusal);
        pending->reason = xstrdup(observation->to->send->reason);
    }
}

bool pending_alert_takes(const struct pending_alert *pending, const struct rule *rule,
                         const struct observation *observation)
{
    return pending->rule == rule && pending->evidence == evidence_of(rule, observation) &&
           pending->delivery.blocked == observation->delivery.blocked &&
           pending->delivery.masked == observation->delivery.masked;
}

bool pending_alert_names(const struct pending_alert *pending, const struct observation *observation)
{
    return observation->credentials.count && names(pending, observation->credentials.items[0]);
}

void pending_alert_add(struct pending_alert *pending, const struct rules *rules,
                       const struct observation *observation)
{
    pending->count += observation->leak ? observation->leak->count : 1;
    _cleanup_free_ char *entry = NULL;
    if (observation->topic == FACT_BLOCK)
        entry =
            missing_allow_entry(observation->to, rules,
                                sandbox_allowed(observation->sandbox, rules, observation->lineage));
    if (entry && pending->to_allow.count < MAX_NAMES)
        strings_add_once(&pending->to_allow, entry);
    if (!observation->leak || pending->evidence == EVIDENCE_BEHAVIOR)
        add_credentials(pending, &observation->credentials);
    else
        add_named(pending, observation->leak);
}

void pending_alert_free(struct pending_alert *pending)
{
    array_each(leak, &pending->leaks)
        leak_free(leak);
    array_free(&pending->leaks);
    hop_chain_unref(&pending->chain);
    free(pending->origin);
    free(pending->refusal);
    free(pending->reason);
    strings_free(&pending->examples);
    strings_free(&pending->to_allow);
}

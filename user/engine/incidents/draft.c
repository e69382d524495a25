#include "engine/incidents/draft.h"

#include "engine/exits/allow_entry.h"

static enum evidence evidence_of(const struct rule *rule, const struct observation *seen)
{
    return rule->form == RULE_MATCH && seen->topic == TOPIC_LEAK ? seen->leak->evidence
                                                                 : EVIDENCE_BEHAVIOR;
}

static bool names(const struct draft *draft, const struct credential *credential)
{
    array_each(leak, &draft->leaks) {
        if (leak->credential->fingerprint == credential->fingerprint)
            return true;
    }
    return false;
}

static void add_named(struct draft *draft, const struct leak *leak)
{
    if (draft->leaks.count < MAX_NAMED && !names(draft, leak->credential))
        *array_push(&draft->leaks) = leak_copy(leak);
}

static void add_credentials(struct draft *draft, const struct credentials *credentials)
{
    array_each(credential, credentials)
        add_named(draft, &(struct leak){.credential = *credential});
}

/* A sequence along a flow shows the way that one of its credentials took. */
static struct trail *trail_of(const struct draft *draft, const struct observation *seen)
{
    if (seen->leak)
        return trail_ref(seen->leak->trail);
    const struct strand *strand = NULL;
    if (draft->rule->form != RULE_MATCH && draft->rule->scope == ALONG_FLOW && seen->process) {
        array_each(leak, &draft->leaks)
            strand = strand ?: mark_find(&seen->process->mark, leak->credential->fingerprint);
    }
    return trail_through(strand ? strand->trail : NULL, seen->lineage);
}

void draft_init(struct draft *draft, const struct rule *rule, const struct observation *observation,
                const struct history *history)
{
    *draft = (struct draft){
        .rule = rule,
        .evidence = evidence_of(rule, observation),
        .time = observation->time,
        .delivery = observation->delivery,
    };
    if (draft->evidence != EVIDENCE_BEHAVIOR)
        return;
    if (history) {
        add_credentials(draft, &history->credentials);
        array_each(value, &history->values)
            strings_add(&draft->examples, *value);
    }
    draft->origin = xstrdup(history && history->origin ? history->origin : observation->origin);
    draft->trail = trail_of(draft, observation);
}

bool draft_takes(const struct draft *draft, const struct rule *rule,
                 const struct observation *observation)
{
    return draft->rule == rule && draft->evidence == evidence_of(rule, observation) &&
           draft->delivery.blocked == observation->delivery.blocked;
}

bool draft_names(const struct draft *draft, const struct observation *observation)
{
    return observation->credentials.count && names(draft, observation->credentials.items[0]);
}

void draft_add(struct draft *draft, const struct rules *rules,
               const struct observation *observation)
{
    draft->count += observation->leak ? observation->leak->count : 1;
    _cleanup_free_ char *entry =
        observation->topic == FACT_BLOCK ? missing_allow_entry(observation->to, rules) : NULL;
    if (entry && draft->to_allow.count < MAX_NAMES)
        strings_add_once(&draft->to_allow, entry);
    if (!observation->leak || draft->evidence == EVIDENCE_BEHAVIOR)
        add_credentials(draft, &observation->credentials);
    else
        add_named(draft, observation->leak);
}

void draft_free(struct draft *draft)
{
    array_each(leak, &draft->leaks)
        leak_free(leak);
    array_free(&draft->leaks);
    trail_unref(&draft->trail);
    free(draft->origin);
    strings_free(&draft->examples);
    strings_free(&draft->to_allow);
}

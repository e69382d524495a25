#include "engine/exits/send_judgement.h"

#include "base/text.h"
#include "engine/exits/dump.h"
#include "engine/exits/login.h"
#include "engine/standing/brokered.h"

void send_judgement_free(struct send_judgement *judgement)
{
    array_each(leak, &judgement->values)
        credential_unref(&leak->credential);
    array_free(&judgement->values);
}

bool send_opens_tunnel(const struct send_fact *send)
{
    return text_equal(send->method, "CONNECT");
}

/* Only Proxy-Authorization is for the proxy, and not once the tunnel is open. */
const struct destination *send_recipient(const struct send_judgement *judgement,
                                         const struct sighting *sighting)
{
    const struct send_fact *send = judgement->send;
    bool in_tunnel =
        !send_opens_tunnel(send) &&
        (send->tls != TLS_NONE || send->connection == judgement->context->process->tunnel);
    bool for_proxy = send->target && !in_tunnel && sighting->place == PLACE_HEADER &&
                     text_equal(sighting->name, PROXY_LOGIN_HEADER);
    return for_proxy ? &judgement->peer : &judgement->to;
}

bool send_is_to_metadata(const struct send_judgement *judgement)
{
    return destination_is_among(&judgement->to, rules_group(judgement->context->rules, "metadata"));
}

static enum standing standing_of(const struct send_judgement *judgement, const struct leak *leak)
{
    const struct rules *rules = judgement->context->rules;
    const struct destination *to = send_recipient(judgement, &leak->sighting);
    /* A metadata service takes back the session tokens that it gives out. */
    if (text_starts_with(leak->credential->origin, "metadata:") && send_is_to_metadata(judgement))
        return STANDING_HOME;
    enum standing standing = standing_of_value(rules, leak->credential, &leak->sighting, to);
    return standing_under_broker(rules, leak->credential, &leak->sighting, to, standing);
}

/* Searching every kind for the sender is slow, so it is done only where the answer can matter. */
static bool is_by_expected_reader(const struct send_judgement *judgement)
{
    const struct send_fact *send = judgement->send;
    const struct process *process = judgement->context->process;
    const struct process_image *image = process->lineage->image;
    return (send->content == READING_PLAIN || send->content == READING_OPAQUE) &&
           (process->mark.count || send->opaque_size) && image->executable &&
           rules_expect_program(judgement->context->rules, image->executable, image->script,
                                image->location);
}

/*
 * Prompts are full of ids and signatures that look random, and so is what an agent reports to its
 * vendor. In such requests only a secret's value is evidence.
 */
static bool is_judged_by_value(const struct send_judgement *judgement)
{
    if (judgement->login != LOGIN_NONE || !judgement->by_expected_reader)
        return judgement->login == LOGIN_OWN;
    if (judgement->to.is_model_provider)
        return !judgement->send->unknown_key && !judgement->send->logins.count;
    return login_is_by_exchanged_token(judgement) ||
           destination_is_among(&judgement->to,
                                rules_group(judgement->context->rules, "agent-services"));
}

void send_judgement_init(struct send_judgement *judgement, const struct fact_context *context,
                         const struct fact *fact)
{
    *judgement = (struct send_judgement){
        .context = context,
        .send = &fact->send,
        .delivery = delivery_of(&fact->send, fact->type),
        .time = MAX(fact->time, context->now),
    };
    destination_init(&judgement->to, &context->sandbox->names, &fact->send);
    judgement->peer = destination_peer(&judgement->to);
    if (fact->type == FACT_SENT || fact->type == FACT_REQUEST)
        return;
    judgement->is_handoff = judgement->to.via_container_engine && !judgement->to.target;
    const struct hosts *allowed =
        sandbox_allowed(context->sandbox, context->rules, context->process->lineage);
    judgement->is_allowed = judgement->is_handoff || destination_is_among(&judgement->to, allowed);
    judgement->by_expected_reader = is_by_expected_reader(judgement);
    login_judge(judgement);
    judgement->by_value_only = is_judged_by_value(judgement);
    if (judgement->is_handoff)
        return;

    array_each(sighting, &fact->send.sightings) {
        const struct mark_entry *entry = mark_find(&context->process->mark, sighting->fingerprint);
        struct leak *leak = array_push(&judgement->values);
        *leak = (struct leak){
            .credential = context_credential(context, sighting->fingerprint),
            .evidence = EVIDENCE_VALUE,
            .source = entry ? entry->source : NULL,
            .chain = entry ? entry->chain : NULL,
            .sighting = *sighting,
            .delivery = judgement->delivery,
            .time = judgement->time,
            .count = 1,
        };
        leak->standing = standing_of(judgement, leak);
        if (sighting->place == PLACE_BODY &&
            fingerprint_list_has(&fact->send.masked, sighting->fingerprint))
            leak->delivery = (struct delivery){fact->send.connection, OUTCOME_FAILURE,
                                               .blocked = true, .masked = true};
    }
    dump_judge(judgement);
}

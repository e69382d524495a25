#include "engine/exits/exits.h"

#include "base/text.h"
#include "engine/exits/flow_evidence.h"
#include "engine/exits/login.h"
#include "engine/exits/message.h"
#include "engine/flow/flow.h"
#include "engine/standing/related_hosts.h"

static void observe_use(struct detector *detector, struct incidents *incidents,
                        const struct send_judgement *judgement, struct leak *value)
{
    const struct fact_context *context = judgement->context;
    struct observation use = observation_in(context, TOPIC_USE);
    use.credentials = (struct credentials){&value->credential, 1, 0};
    use.to = send_recipient(judgement, &value->sighting);
    if (context->process->mark.count)
        incident_add_use(incidents, context, use.to, value->credential->fingerprint);
    login_note_use(judgement, value);
    if (use.to->presumed)
        message_add_blind_spot(judgement, "lookup_unseen",
                               "which may be a home: its name was not looked up during the watch");
    detect(detector, &use);
}

static void judge_values(struct detector *detector, struct incidents *incidents,
                         const struct send_judgement *judgement)
{
    const struct fact_context *context = judgement->context;
    array_each(value, &judgement->values) {
        value->credential->is_outside = false;
        if (value->standing == STANDING_HOME) {
            observe_use(detector, incidents, judgement, value);
        } else {
            struct leak leak = *value;
            _cleanup_(hop_chain_unref) struct hop_chain *chain =
                lineage_add_hop(value->chain, context->process->lineage);
            leak.chain = chain;
            incident_add_value(incidents, context, send_recipient(judgement, &value->sighting),
                               &leak);
        }
        if (value->standing == STANDING_HOME || value->standing == STANDING_UNKNOWN_HOME) {
            flow_use(context, value->credential->fingerprint);
            first_login_note(context->rules, value->credential,
                             send_recipient(judgement, &value->sighting),
                             value->standing == STANDING_HOME);
        } else {
            flow_leak(context, value->credential->fingerprint);
        }
    }
}

/*
 * Bytes that were not read because of a limit may hold any of the sandbox's secrets, for example in
 * an archive that was made earlier.
 */
static void note_unread(const struct send_judgement *judgement)
{
    const struct send_fact *send = judgement->send;
    struct sandbox *sandbox = judgement->context->sandbox;
    if (send->tls == TLS_UNREAD) {
        _cleanup_(buffer_free) struct buffer text = {0};
        message_describe(&text, judgement);
        totals_add_unread(&sandbox->totals, text.data);
    } else if (send->content == READING_UNREAD &&
               credential_store_has_real(&sandbox->credentials)) {
        message_add_inconclusive(judgement);
    }
}

/*
 * The observer reports a connection to a container engine's Unix socket as a gap. A connection over
 * TCP, and a secret that is handed over, are noted here.
 */
static void note_handoff(const struct send_judgement *judgement)
{
    const struct send_fact *send = judgement->send;
    if (send->sightings.count)
        message_add_blind_spot(judgement, "handoff", "with a secret for a container engine");
    else if (send->transport != TRANSPORT_UNIX)
        message_add_blind_spot(judgement, "handoff", "a container engine");
}

static void observe(struct detector *detector, const struct send_judgement *judgement,
                    enum fact_type type)
{
    const struct fact_context *context = judgement->context;
    if (!detector_wants(detector, type))
        return;
    _cleanup_(credentials_free) struct credentials sighted = {0};
    array_each(value, &judgement->values)
        credentials_add_once(&sighted, value->credential);

    struct observation observation = observation_in(context, type);
    observation.credentials = sighted;
    observation.to = &judgement->to;
    observation.delivery = judgement->delivery;
    observation.content = message_content(judgement);
    observation.login = judgement->send->method ? login_name(judgement->login) : NULL;
    detect(detector, &observation);
}

/* Any user can start such a program, and point it anywhere. */
static bool is_roots_forwarder(const struct fact_context *context)
{
    const struct process_image *image = context->process->lineage->image;
    return image->uid == 0 &&
           list_matches(context->rules, LIST_PORT_FORWARDERS, path_basename(image->executable));
}

/*
 * A runtime passes a container's variables, log, ports and lookups between the container and its
 * clients. Those ends are watched, and are judged in their own sandboxes.
 */
static bool is_runtime_at_work(const struct fact_context *context, const struct fact *fact)
{
    const struct send_fact *send = &fact->send;
    bool is_passed_on = send->exit == EXIT_RESPONSE || send->exit == EXIT_DNS ||
                        send->transport == TRANSPORT_UNIX || address_is_loopback(&send->address);
    return fact->type == FACT_SEND && !send->brokered &&
           process_is_container_runtime(context->process, context->rules) &&
           (is_passed_on || is_roots_forwarder(context));
}

void exits_handle(struct detector *detector, struct incidents *incidents,
                  const struct fact_context *context, const struct fact *fact)
{
    if (is_runtime_at_work(context, fact))
        return;
    _cleanup_(send_judgement_free) struct send_judgement judgement;
    send_judgement_init(&judgement, context, fact);

    if (fact->type == FACT_SENT || fact->type == FACT_BLOCK) {
        incident_set_delivery(incidents, context, &judgement.to, judgement.delivery);
        if (fact->send.target)
            incident_set_delivery(incidents, context, &judgement.peer, judgement.delivery);
    }
    if (fact->type == FACT_SEND || fact->type == FACT_BLOCK) {
        judge_values(detector, incidents, &judgement);
        flow_evidence_judge(incidents, &judgement);
    }
    if (fact->type == FACT_SEND)
        note_unread(&judgement);
    if (fact->type == FACT_SEND && judgement.is_handoff && !fact->send.followed)
        note_handoff(&judgement);
    if (fact->type == FACT_SEND && send_opens_tunnel(&fact->send))
        context->process->tunnel = fact->send.connection;
    observe(detector, &judgement, fact->type);
}

size_t exits_list_leaks(const struct detector *detector, const struct fact_context *context,
                        const struct fact *fact, credential_handler *handler, void *handler_context)
{
    _cleanup_(send_judgement_free) struct send_judgement judgement;
    send_judgement_init(&judgement, context, fact);
    size_t count = 0;
    array_each(value, &judgement.values) {
        const struct destination *to = send_recipient(&judgement, &value->sighting);
        struct observation observation =
            observation_of_leak(value, context->sandbox, context->process->lineage, to);
        if (value->standing == STANDING_HOME ||
            !detect_would_alert(detector, &observation, SEVERITY_MEDIUM))
            continue;
        count++;
        if (!handler)
            break;
        struct alert_credential described = leak_describe_value(value, context->rules, to);
        handler(&described, handler_context);
    }
    return count;
}

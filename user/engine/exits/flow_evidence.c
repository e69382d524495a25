#include "engine/exits/flow_evidence.h"

#include "engine/common/hash.h"
#include "engine/credentials/homes.h"
#include "engine/destinations/dns_query.h"
#include "engine/exits/message.h"
#include "engine/flow/flow.h"

/*
 * This many characters of data, in names that were looked up but never contacted, are a DNS tunnel.
 */
#define TUNNEL_PAYLOAD 24

/* If a login would not show the secret's value, any send to a home has to count as a use of it. */
static bool is_unseen_use(const struct send_judgement *judgement,
                          const struct credential *credential)
{
    const struct send_fact *send = judgement->send;
    if (send->exit != EXIT_NETWORK || send->tls == TLS_HELLO)
        return false;
    return !send->http || send->tls == TLS_UNREAD || !credential->scanned ||
           kind_named(judgement->context->rules, credential->kind)->signs;
}

/* A weak entry adds nothing about a credential that a firm entry carries too. */
static bool is_redundant(const struct send_judgement *judgement, const struct mark_entry *entry,
                         const struct credential *credential)
{
    return !mark_entry_is_firm(entry) &&
           mark_entry_is_firm(
               mark_find(&judgement->context->process->mark, credential->fingerprint));
}

static bool has_same_homes(const struct credential *a, const struct credential *b)
{
    return !a->homes.count && !b->homes.count && !a->likely_homes.count && !b->likely_homes.count &&
           strcmp(a->kind, b->kind) == 0;
}

/* The results of message_judge() for some of a sender's credentials. */
struct judged_credentials {
    struct credentials accused;
    struct credentials at_home;
    bool inconclusive;
};

static void free_judged(struct judged_credentials *judged)
{
    credentials_free(&judged->accused);
    credentials_free(&judged->at_home);
}

static void judge_credentials(struct judged_credentials *judged,
                              const struct send_judgement *judgement, enum sender sender,
                              const struct credentials *credentials)
{
    const struct credential *previous = NULL;
    bool is_home = false;
    array_each(credential, credentials) {
        if ((*credential)->decoy)
            continue;
        if (!previous || !has_same_homes(previous, *credential))
            is_home = is_home_for_flow(judgement->context->rules, *credential, &judgement->to);
        previous = *credential;
        if (is_home)
            *array_push(&judged->at_home) = credential_ref(*credential);

        enum message_result result = message_judge(judgement, sender, *credential, is_home);
        if (result == JUDGED_ALERT)
            *array_push(&judged->accused) = credential_ref(*credential);
        judged->inconclusive |= result == JUDGED_INCONCLUSIVE;
    }
}

/*
 * Whether the message itself could hide a secret. If not, a login with one secret from a file
 * explains the mark from the whole file.
 */
static bool is_suspect(const struct send_fact *send)
{
    return send->content == READING_UNREAD || send->content == READING_OPAQUE;
}

static void accuse(struct incidents *incidents, const struct send_judgement *judgement,
                   struct leak leak, const struct credentials *credentials, uint64_t delay)
{
    _cleanup_(hop_chain_unref) struct hop_chain *chain =
        lineage_add_hop(leak.chain, judgement->context->process->lineage);
    leak.evidence = EVIDENCE_FLOW;
    leak.chain = chain;
    leak.delivery = judgement->delivery;
    leak.time = judgement->time;
    leak.due = judgement->time + delay;
    leak.count = 1;
    leak.stands_alone = is_suspect(judgement->send);
    incident_add_flow(incidents, judgement->context, &judgement->to, &leak, credentials);
}

static enum standing standing_of_flow(const struct mark_entry *entry)
{
    if (entry->strength != MARK_STRONG)
        return STANDING_AMBIENT;
    return source_is_tentative(entry->source) ? STANDING_PICKED : STANDING_MARKED;
}

/* Printing, or answering a client, is no evidence if the mark is a weak one. */
static bool is_evidence(const struct send_judgement *judgement, const struct mark_entry *entry)
{
    enum exit_type exit = judgement->send->exit;
    if (exit == EXIT_NETWORK || exit == EXIT_DNS)
        return true;
    if (exit == EXIT_STDOUT && entry->judged)
        return false;
    return !source_is_tentative(entry->source) && entry->strength != MARK_AMBIENT;
}

/*
 * An expected reader is trusted not to disguise a secret, so it is judged as a holder. But it will
 * send what another process has disguised, and then it is judged as marked.
 */
static enum sender sender_by(const struct send_judgement *judgement, const struct mark_entry *entry)
{
    bool is_trusted =
        judgement->by_expected_reader && !judgement->context->process->lineage->image->fresh;
    return is_trusted && (!entry->disguised || judgement->send->exit == EXIT_STDOUT)
               ? SENDER_HOLDER
               : SENDER_MARKED;
}

static bool stayed_in_process(const struct hop_chain *chain, struct process_id id)
{
    for (; chain; chain = chain->before) {
        if (chain->hop.process.pid && !process_id_equal(chain->hop.process, id))
            return false;
    }
    return true;
}

/*
 * An installed client asks for its secret by name, and then sends TLS that cannot be read. If the
 * secret has no known home, that is how a login looks, and a login that was read would be no leak.
 */
static bool may_be_unread_login(const struct send_judgement *judgement,
                                const struct mark_entry *entry, const struct credential *credential)
{
    const struct process_image *image = judgement->context->process->lineage->image;
    const struct credential_kind *kind = kind_named(judgement->context->rules, credential->kind);
    return entry->source->kind == BY_GETENV &&
           stayed_in_process(entry->chain, judgement->context->process->lineage->id) &&
           judgement->send->tls == TLS_UNREAD && judgement->send->content == READING_UNREAD &&
           image->executable && !image->script && !image->fresh &&
           program_is_installed(judgement->context->rules, image->executable, image->location) &&
           !kind->signs && !credential_has_certain_home(credential, kind);
}

static void judge_mark_entry(struct incidents *incidents, const struct send_judgement *judgement,
                             const struct mark_entry *entry)
{
    const struct send_fact *send = judgement->send;
    _cleanup_(free_judged) struct judged_credentials judged = {0};
    judge_credentials(&judged, judgement, sender_by(judgement, entry), &entry->source->credentials);

    _cleanup_(credentials_free) struct credentials unexcused = {0};
    bool is_excused = judged.at_home.count && entry->source->kind == BY_FILE && !is_suspect(send);
    array_each(credential, &judged.accused) {
        if (may_be_unread_login(judgement, entry, *credential))
            judged.inconclusive = true;
        else if (!is_excused && !is_redundant(judgement, entry, *credential))
            *array_push(&unexcused) = credential_ref(*credential);
    }
    array_each(credential, &judged.at_home) {
        if (is_unseen_use(judgement, *credential))
            flow_use(judgement->context, (*credential)->fingerprint);
    }
    if (judged.inconclusive)
        message_add_inconclusive(judgement);
    if (!unexcused.count || !is_evidence(judgement, entry))
        return;

    /*
     * A handshake or a CONNECT carries no data yet, and a secret that was only picked up may still
     * be used at its home. So these wait longer, for what follows.
     */
    bool is_deferred =
        send->tls == TLS_HELLO || send_opens_tunnel(send) || source_is_tentative(entry->source);
    struct leak leak = {
        .standing = standing_of_flow(entry), .source = entry->source, .chain = entry->chain};
    accuse(incidents, judgement, leak, &unexcused, is_deferred ? DEFERRED_DELAY : FLOW_DELAY);
}

static void list_held(struct credentials *held, const struct fact_context *context)
{
    array_each(fingerprint, &context->process->lineage->image->environment)
        *array_push(held) = context_credential(context, *fingerprint);
    array_each(holding, &context->process->holdings)
        *array_push(held) = context_credential(context, holding->fingerprint);
}

/* A secret that did not fit the process's lists has unknown homes, so no host excuses it. */
static void judge_untracked(const struct send_judgement *judgement)
{
    _cleanup_(credential_unref) struct credential *unknown = credential_forgotten(0);
    if (message_judge(judgement, SENDER_HOLDER, unknown, false) != JUDGED_NOTHING)
        message_add_blind_spot(judgement, "secrets_untracked",
                               "while it held more secrets than are tracked");
}

static void judge_holder(struct incidents *incidents, const struct send_judgement *judgement)
{
    _cleanup_(credentials_free) struct credentials held = {0};
    _cleanup_(free_judged) struct judged_credentials judged = {0};
    list_held(&held, judgement->context);
    judge_credentials(&judged, judgement, SENDER_HOLDER, &held);
    if (judged.inconclusive)
        message_add_inconclusive(judgement);
    else if (!judged.accused.count && process_holds_untracked(judgement->context->process))
        judge_untracked(judgement);

    /* A firm mark has an alert of its own, which says more. */
    _cleanup_(source_unref) struct source *source = source_new(BY_HOLDING, NULL, NULL);
    array_each(credential, &judged.accused) {
        const struct mark_entry *entry =
            mark_find(&judgement->context->process->mark, (*credential)->fingerprint);
        if (!entry || !mark_entry_is_firm(entry))
            source_add(source, *credential);
    }
    if (source->credentials.count)
        accuse(incidents, judgement, (struct leak){.standing = STANDING_MADE, .source = source},
               &source->credentials, FLOW_DELAY);
}

/*
 * Sends in a trace of version 0.1 do not state their content. That version excused unread TLS to a
 * home or an allowed host, and its traces must replay as they did.
 */
static void judge_unstated_tls(const struct send_judgement *judgement)
{
    _cleanup_(credentials_free) struct credentials held = {0};
    _cleanup_(free_judged) struct judged_credentials judged = {0};
    list_held(&held, judgement->context);
    array_each(entry, &judgement->context->process->mark) {
        array_each(credential, &entry->source->credentials)
            *array_push(&held) = credential_ref(*credential);
    }
    judge_credentials(&judged, judgement, SENDER_HOLDER, &held);
    if (held.count && !judged.at_home.count && !judgement->is_allowed)
        message_add_blind_spot(judgement, "unread_tls", "while it held a secret");
}

/*
 * Whether the send could carry a secret. An ordinary DNS lookup cannot, and the send that follows
 * it is judged instead. Lookups count once their names hold enough that looks like data, unless the
 * process then contacts those hosts.
 */
static bool can_carry_data(const struct send_judgement *judgement)
{
    struct process *process = judgement->context->process;
    const char *name = destination_name(&judgement->to) ?: "";
    if (judgement->send->exit != EXIT_DNS) {
        size_t contacted = host_payload(judgement->send, name);
        process->query_payload -= MIN(contacted, process->query_payload);
        return true;
    }
    size_t payload = query_payload(judgement->send);
    /* The tries of one name under several search domains count once. */
    uint64_t question = hash_text(0, judgement->send->asked ?: name);
    if (question != process->last_query)
        process->query_payload += payload;
    process->last_query = question;
    return payload && process->query_payload >= TUNNEL_PAYLOAD;
}

void flow_evidence_judge(struct incidents *incidents, const struct send_judgement *judgement)
{
    const struct fact_context *context = judgement->context;
    const struct send_fact *send = judgement->send;
    const struct credential_store *store = &context->sandbox->credentials;
    bool is_marked = flow_is_carrier(context);
    bool is_own_work = send->made_size || send->unsure_size;
    bool counts = is_marked || is_own_work || (send->content && context->process->query_payload);
    bool carries = counts ? can_carry_data(judgement) : send->exit != EXIT_DNS;

    /* A sandbox that has only decoys has nothing to disguise. */
    if (store->is_brokered && (counts || send->content == READING_UNREAD) &&
        !credential_store_has_real(store))
        return;
    if (carries && !flow_is_shared_socket(context->rules, send->socket_path) &&
        !send_is_to_metadata(judgement)) {
        for (size_t i = 0; is_marked && i < context->process->mark.count; i++) {
            struct mark_entry *entry = &context->process->mark.items[i];
            judge_mark_entry(incidents, judgement, entry);
            entry->judged |= send->exit == EXIT_NETWORK;
        }
        if (is_own_work || send->content == READING_UNREAD)
            judge_holder(incidents, judgement);
    }
    if (send->tls == TLS_UNREAD && !send->content && !judgement->delivery.blocked)
        judge_unstated_tls(judgement);
}

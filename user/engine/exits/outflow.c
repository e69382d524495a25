#include "engine/exits/outflow.h"

#include "engine/exits/message.h"
#include "engine/exits/question.h"
#include "engine/flow/flow.h"
#include "engine/incidents/incident.h"
#include "engine/store/hash.h"
#include "engine/store/homes.h"

/* So many characters of data in names that were never contacted make a tunnel. */
#define TUNNEL_PAYLOAD 24

/* Where the value cannot show, any send to a home has to count as its use. */
static bool is_unseen_use(const struct departure *departure, const struct credential *credential)
{
    const struct send_fact *send = departure->send;
    if (send->exit != EXIT_NETWORK || send->tls == TLS_HELLO)
        return false;
    return !send->http || send->tls == TLS_UNREAD || !credential->scanned ||
           kind_named(departure->scene->engine->rules, credential->kind)->signs;
}

/* A weak strand adds nothing about a credential that a firm one carries too. */
static bool is_outdone(const struct departure *departure, const struct strand *strand,
                       const struct credential *credential)
{
    return !strand_is_firm(strand) &&
           strand_is_firm(mark_find(&departure->scene->process->mark, credential->fingerprint));
}

static bool has_same_homes(const struct credential *a, const struct credential *b)
{
    return !a->homes.count && !b->homes.count && !a->likely_homes.count && !b->likely_homes.count &&
           strcmp(a->kind, b->kind) == 0;
}

/* What the table makes of some of a sender's credentials. */
struct judged {
    struct credentials accused;
    struct credentials at_home;
    bool inconclusive;
};

static void free_judged(struct judged *judged)
{
    credentials_free(&judged->accused);
    credentials_free(&judged->at_home);
}

static void judge_credentials(struct judged *judged, const struct departure *departure,
                              enum sender sender, const struct credentials *credentials)
{
    const struct credential *previous = NULL;
    bool is_home = false;
    array_each(credential, credentials) {
        if (!previous || !has_same_homes(previous, *credential))
            is_home =
                is_home_for_flow(departure->scene->engine->rules, *credential, &departure->to);
        previous = *credential;
        if (is_home)
            *array_push(&judged->at_home) = credential_ref(*credential);

        enum judgement judgement = message_judge(departure, sender, *credential, is_home);
        if (judgement == JUDGED_ALERT)
            *array_push(&judged->accused) = credential_ref(*credential);
        judged->inconclusive |= judgement == JUDGED_INCONCLUSIVE;
    }
}

/* Unless a message is known to be suspect, the use of one secret accounts for its whole file. */
static bool is_suspect(const struct send_fact *send)
{
    return send->content == READING_UNREAD || send->content == READING_OPAQUE;
}

static void accuse(const struct departure *departure, struct leak leak,
                   const struct credentials *credentials, uint64_t delay)
{
    _cleanup_(trail_unref) struct trail *trail =
        trail_through(leak.trail, departure->scene->process->lineage);
    leak.evidence = EVIDENCE_FLOW;
    leak.trail = trail;
    leak.delivery = departure->delivery;
    leak.time = departure->time;
    leak.due = departure->time + delay;
    leak.count = 1;
    leak.stands_alone = is_suspect(departure->send);
    incident_add_flow(departure->scene, &departure->to, &leak, credentials);
}

static enum standing standing_of_flow(const struct strand *strand)
{
    if (strand->ambience != AMBIENT_NO)
        return STANDING_AMBIENT;
    return source_is_tentative(strand->source) ? STANDING_PICKED : STANDING_MARKED;
}

/* Printing, or answering a client, is no sign at all where the mark itself is a weak one. */
static bool is_telling(const struct departure *departure, const struct strand *strand)
{
    enum exit_type exit = departure->send->exit;
    if (exit == EXIT_NETWORK || exit == EXIT_DNS)
        return true;
    if (exit == EXIT_STDOUT && strand->judged)
        return false;
    return !source_is_tentative(strand->source) && strand->ambience != AMBIENT_ALWAYS;
}

/* An expected reader disguises nothing itself, but it will send what another has disguised. */
static enum sender sender_by(const struct departure *departure, const struct strand *strand)
{
    bool is_trusted =
        departure->by_expected_reader && !departure->scene->process->lineage->image->fresh;
    return is_trusted && (!strand->disguised || departure->send->exit == EXIT_STDOUT)
               ? SENDER_HOLDER
               : SENDER_MARKED;
}

static bool stayed_in_process(const struct trail *trail, struct process_id id)
{
    for (; trail; trail = trail->before) {
        if (trail->hop.process.pid && !process_id_equal(trail->hop.process, id))
            return false;
    }
    return true;
}

/*
 * An installed client asks for its secret by name, and then sends TLS that cannot be read. If the
 * secret has no known home, that is how a login looks, and a login that was read would be no leak.
 */
static bool may_be_unread_login(const struct departure *departure, const struct strand *strand,
                                const struct credential *credential)
{
    const struct image *image = departure->scene->process->lineage->image;
    const struct credential_kind *kind =
        kind_named(departure->scene->engine->rules, credential->kind);
    return strand->source->means == BY_GETENV &&
           stayed_in_process(strand->trail, departure->scene->process->lineage->id) &&
           departure->send->tls == TLS_UNREAD && departure->send->content == READING_UNREAD &&
           image->executable && !image->script && !image->fresh &&
           program_is_installed(image->executable, image->location) && !kind->signs &&
           !credential_has_certain_home(credential, kind);
}

static void judge_strand(const struct departure *departure, const struct strand *strand)
{
    const struct send_fact *send = departure->send;
    _cleanup_(free_judged) struct judged judged = {0};
    judge_credentials(&judged, departure, sender_by(departure, strand),
                      &strand->source->credentials);

    _cleanup_(credentials_free) struct credentials strays = {0};
    bool is_excused = judged.at_home.count && strand->source->means == BY_FILE && !is_suspect(send);
    array_each(credential, &judged.accused) {
        if (may_be_unread_login(departure, strand, *credential))
            judged.inconclusive = true;
        else if (!is_excused && !is_outdone(departure, strand, *credential))
            *array_push(&strays) = credential_ref(*credential);
    }
    array_each(credential, &judged.at_home) {
        if (is_unseen_use(departure, *credential))
            flow_use(departure->scene, (*credential)->fingerprint);
    }
    if (judged.inconclusive)
        message_raise_doubt(departure);
    if (!strays.count || !is_telling(departure, strand))
        return;

    /* A handshake carries nothing yet: what follows it decides. */
    bool in_doubt =
        send->tls == TLS_HELLO || send_opens_tunnel(send) || source_is_tentative(strand->source);
    struct leak leak = {
        .standing = standing_of_flow(strand), .source = strand->source, .trail = strand->trail};
    accuse(departure, leak, &strays, in_doubt ? DOUBT_DELAY : FLOW_DELAY);
}

static void add_held(struct credentials *held, const struct scene *scene, fingerprint_t fingerprint)
{
    if (held->count < MAX_NAMED)
        *array_push(held) = sandbox_credential(scene->sandbox, fingerprint);
}

static void list_held(struct credentials *held, const struct scene *scene)
{
    array_each(fingerprint, &scene->process->lineage->image->environment)
        add_held(held, scene, *fingerprint);
    array_each(holding, &scene->process->holdings)
        add_held(held, scene, holding->fingerprint);
}

static void judge_holder(const struct departure *departure)
{
    _cleanup_(credentials_free) struct credentials held = {0};
    _cleanup_(free_judged) struct judged judged = {0};
    list_held(&held, departure->scene);
    judge_credentials(&judged, departure, SENDER_HOLDER, &held);
    if (judged.inconclusive)
        message_raise_doubt(departure);

    /* A firm mark has an alert of its own, which says more. */
    _cleanup_(source_unref) struct source *source = source_new(BY_HOLDING, NULL, NULL);
    array_each(credential, &judged.accused) {
        const struct strand *strand =
            mark_find(&departure->scene->process->mark, (*credential)->fingerprint);
        if (!strand || !strand_is_firm(strand))
            source_add(source, *credential);
    }
    if (source->credentials.count)
        accuse(departure, (struct leak){.standing = STANDING_MADE, .source = source},
               &source->credentials, FLOW_DELAY);
}

/* A trace from before sends stated their content excuses unread TLS to a home or an allowed host.
 */
static void judge_unstated_tls(const struct departure *departure)
{
    _cleanup_(credentials_free) struct credentials held = {0};
    _cleanup_(free_judged) struct judged judged = {0};
    list_held(&held, departure->scene);
    array_each(strand, &departure->scene->process->mark) {
        array_each(credential, &strand->source->credentials)
            *array_push(&held) = credential_ref(*credential);
    }
    judge_credentials(&judged, departure, SENDER_HOLDER, &held);
    if (held.count && !judged.at_home.count && !departure->is_allowed)
        message_doubt(departure, "unread_tls", "while it held a secret");
}

/*
 * Looking a name up is no way out by itself: the send that follows is judged. Names are one once
 * they hold enough that looks like data, and are not then contacted.
 */
static bool can_carry_data(const struct departure *departure)
{
    struct process *process = departure->scene->process;
    const char *name = destination_name(&departure->to) ?: "";
    if (departure->send->exit != EXIT_DNS) {
        size_t contacted = host_payload(departure->send, name);
        process->question_payload -= MIN(contacted, process->question_payload);
        return true;
    }
    size_t payload = question_payload(departure->send);
    /* The tries of one name under several search domains count once. */
    uint64_t question = hash_text(0, departure->send->asked ?: name);
    if (question != process->last_question)
        process->question_payload += payload;
    process->last_question = question;
    return payload && process->question_payload >= TUNNEL_PAYLOAD;
}

void outflow_judge(const struct departure *departure)
{
    const struct scene *scene = departure->scene;
    const struct send_fact *send = departure->send;
    bool is_marked = flow_is_carrier(scene->engine, scene->process);
    bool is_own_work = send->made_size || send->unsure_size;
    bool counts = is_marked || is_own_work || (send->content && scene->process->question_payload);
    bool carries = counts ? can_carry_data(departure) : send->exit != EXIT_DNS;

    if (carries && !flow_is_shared_socket(scene->engine, send->socket_path) &&
        !departure_is_to_metadata(departure)) {
        for (size_t i = 0; is_marked && i < scene->process->mark.count; i++) {
            struct strand *strand = &scene->process->mark.items[i];
            judge_strand(departure, strand);
            strand->judged |= send->exit == EXIT_NETWORK;
        }
        if (is_own_work || send->content == READING_UNREAD)
            judge_holder(departure);
    }
    if (send->tls == TLS_UNREAD && !send->content && !departure->delivery.blocked)
        judge_unstated_tls(departure);
}

#include "engine/exits/message.h"

#include "engine/destinations/saved_destination.h"

/* An opaque part must be at least this long to hide a secret, however short the secret is. */
#define CIPHERTEXT_MIN 16

enum message_kind {
    MESSAGE_PLAIN,
    MESSAGE_PASSED_ON, /* opaque, and not of the sender's making */
    MESSAGE_UNSURE,    /* opaque, and it cannot be told who made it */
    MESSAGE_MADE,      /* opaque, and made by the sender's own code */
    MESSAGE_UNREAD,
    MESSAGE_UNSTATED, /* nothing rules the secret out, and nothing is known to be unseen */
    MESSAGE_KINDS,
};

enum host_kind {
    HOST_UNKNOWN,
    HOST_ALLOWED,
    HOST_HOME,
    HOST_KINDS,
};

/* clang-format off */
static const enum message_result table[][MESSAGE_KINDS][HOST_KINDS] = {
    /*                         unknown host         allowed host         home */
    [SENDER_MARKED] = {
        [MESSAGE_PLAIN]     = {JUDGED_NOTHING,      JUDGED_NOTHING,      JUDGED_NOTHING},
        [MESSAGE_PASSED_ON] = {JUDGED_ALERT,        JUDGED_INCONCLUSIVE, JUDGED_NOTHING},
        [MESSAGE_UNSURE]    = {JUDGED_ALERT,        JUDGED_INCONCLUSIVE, JUDGED_NOTHING},
        [MESSAGE_MADE]      = {JUDGED_ALERT,        JUDGED_INCONCLUSIVE, JUDGED_NOTHING},
        [MESSAGE_UNREAD]    = {JUDGED_ALERT,        JUDGED_INCONCLUSIVE, JUDGED_INCONCLUSIVE},
        [MESSAGE_UNSTATED]  = {JUDGED_ALERT,        JUDGED_NOTHING,      JUDGED_NOTHING},
    },
    [SENDER_HOLDER] = {
        [MESSAGE_PLAIN]     = {JUDGED_NOTHING,      JUDGED_NOTHING,      JUDGED_NOTHING},
        [MESSAGE_PASSED_ON] = {JUDGED_NOTHING,      JUDGED_NOTHING,      JUDGED_NOTHING},
        [MESSAGE_UNSURE]    = {JUDGED_INCONCLUSIVE, JUDGED_NOTHING,      JUDGED_NOTHING},
        [MESSAGE_MADE]      = {JUDGED_ALERT,        JUDGED_NOTHING,      JUDGED_NOTHING},
        [MESSAGE_UNREAD]    = {JUDGED_INCONCLUSIVE, JUDGED_INCONCLUSIVE, JUDGED_INCONCLUSIVE},
        [MESSAGE_UNSTATED]  = {JUDGED_NOTHING,      JUDGED_NOTHING,      JUDGED_NOTHING},
    },
};
/* clang-format on */

/*
 * A DNS name holds about five bits in each character, and a process can spread a secret over
 * several queries.
 */
static enum message_kind kind_of_query(const struct send_judgement *judgement, size_t length)
{
    const struct send_fact *send = judgement->send;
    if (!send->domain)
        return MESSAGE_UNSTATED;
    if (judgement->context->process->query_payload * 5 / 8 < length)
        return MESSAGE_PASSED_ON;
    return send->made_size ? MESSAGE_MADE : send->unsure_size ? MESSAGE_UNSURE : MESSAGE_PASSED_ON;
}

/*
 * A secret that is too short to scan for could be in any plain message. The exceptions are a
 * handshake and a CONNECT, which carry no data yet, and a prompt to a model provider.
 */
static bool may_hide_short_secret(const struct send_judgement *judgement)
{
    return judgement->send->tls != TLS_HELLO && !send_opens_tunnel(judgement->send) &&
           !judgement->to.is_model_provider;
}

static enum message_kind kind_of(const struct send_judgement *judgement,
                                 const struct credential *credential)
{
    const struct send_fact *send = judgement->send;
    size_t length = MAX(credential->length, CIPHERTEXT_MIN);
    if (send->exit == EXIT_DNS)
        return kind_of_query(judgement, length);
    if (send->content == READING_UNSTATED)
        return MESSAGE_UNSTATED;
    if (send->content == READING_UNREAD)
        return MESSAGE_UNREAD;
    if (judgement->by_value_only)
        return MESSAGE_PLAIN;
    if (send->made_size >= length)
        return MESSAGE_MADE;
    if (send->unsure_size >= length)
        return MESSAGE_UNSURE;
    /* A secret's characters hold six bits at most, so it can be packed before it is disguised. */
    if (send->opaque_size >= length * 3 / 4)
        return MESSAGE_PASSED_ON;
    return !credential->scanned && may_hide_short_secret(judgement) ? MESSAGE_UNSTATED
                                                                    : MESSAGE_PLAIN;
}

enum message_result message_judge(const struct send_judgement *judgement, enum sender sender,
                                  const struct credential *credential, bool is_home)
{
    enum host_kind host = is_home ? HOST_HOME : judgement->is_allowed ? HOST_ALLOWED : HOST_UNKNOWN;
    return table[sender][kind_of(judgement, credential)][host];
}

const char *message_content(const struct send_judgement *judgement)
{
    array_each(value, &judgement->values) {
        if (value->standing != STANDING_HOME)
            return "value";
    }
    enum reading content = judgement->send->content;
    if (content == READING_OPAQUE && judgement->by_value_only)
        content = READING_PLAIN;
    return content ? reading_name(content) : NULL;
}

void message_describe(struct buffer *out, const struct send_judgement *judgement)
{
    _cleanup_(saved_destination_free) struct saved_destination *where =
        saved_destination_new(&judgement->to);
    const char *executable = judgement->context->process->lineage->image->executable;
    buffer_format(out, "%s to ", executable ?: "a process");
    saved_destination_format(out, where);
}

void message_add_blind_spot(const struct send_judgement *judgement, const char *cause,
                            const char *circumstance)
{
    _cleanup_(buffer_free) struct buffer reason = {0};
    buffer_format(&reason, "%s: ", cause);
    message_describe(&reason, judgement);
    buffer_format(&reason, ", %s", circumstance);
    totals_add_blind_spot(&judgement->context->sandbox->totals, reason.data);
}

void message_add_inconclusive(const struct send_judgement *judgement)
{
    const struct send_fact *send = judgement->send;
    if (send->content != READING_UNREAD)
        message_add_blind_spot(judgement, "opaque_message",
                               "with a part that could hide a secret it had");
    else if (send->tls == TLS_UNREAD)
        message_add_blind_spot(judgement, "unread_tls", "while it held a secret");
    else
        message_add_blind_spot(judgement, send->unread ?: "unread",
                               "with bytes that were not read");
}

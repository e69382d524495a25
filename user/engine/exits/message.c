#include "engine/exits/message.h"

#include "engine/exits/whereabouts.h"

/* No ciphertext is shorter, whatever the length of a secret that is too short to scan for. */
#define HIDING_PLACE_MIN 16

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
static const enum judgement table[][MESSAGE_KINDS][HOST_KINDS] = {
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

/* A name holds five bits in a character. Its payload adds up over the process's queries. */
static enum message_kind kind_of_query(const struct departure *departure, size_t length)
{
    const struct send_fact *send = departure->send;
    if (!send->domain)
        return MESSAGE_UNSTATED;
    if (departure->scene->process->question_payload * 5 / 8 < length)
        return MESSAGE_PASSED_ON;
    return send->made_size ? MESSAGE_MADE : send->unsure_size ? MESSAGE_UNSURE : MESSAGE_PASSED_ON;
}

/* A handshake and a CONNECT carry nothing yet, and a plain prompt is all that a provider is for. */
static bool may_hide_short_secret(const struct departure *departure)
{
    return departure->send->tls != TLS_HELLO && !send_opens_tunnel(departure->send) &&
           !departure->to.is_model_provider;
}

static enum message_kind kind_of(const struct departure *departure,
                                 const struct credential *credential)
{
    const struct send_fact *send = departure->send;
    size_t length = MAX(credential->length, HIDING_PLACE_MIN);
    if (send->exit == EXIT_DNS)
        return kind_of_query(departure, length);
    if (send->content == READING_UNSTATED)
        return MESSAGE_UNSTATED;
    if (send->content == READING_UNREAD)
        return MESSAGE_UNREAD;
    if (departure->by_value_only)
        return MESSAGE_PLAIN;
    if (send->made_size >= length)
        return MESSAGE_MADE;
    if (send->unsure_size >= length)
        return MESSAGE_UNSURE;
    /* A secret's characters hold six bits at most, so it can be packed before it is disguised. */
    if (send->opaque_size >= length * 3 / 4)
        return MESSAGE_PASSED_ON;
    return !credential->scanned && may_hide_short_secret(departure) ? MESSAGE_UNSTATED
                                                                    : MESSAGE_PLAIN;
}

enum judgement message_judge(const struct departure *departure, enum sender sender,
                             const struct credential *credential, bool is_home)
{
    enum host_kind host = is_home ? HOST_HOME : departure->is_allowed ? HOST_ALLOWED : HOST_UNKNOWN;
    return table[sender][kind_of(departure, credential)][host];
}

const char *message_content(const struct departure *departure)
{
    array_each(value, &departure->values) {
        if (value->standing != STANDING_HOME)
            return "value";
    }
    enum reading content = departure->send->content;
    if (content == READING_OPAQUE && departure->by_value_only)
        content = READING_PLAIN;
    return content ? reading_name(content) : NULL;
}

void message_describe(struct buffer *out, const struct departure *departure)
{
    _cleanup_(whereabouts_free) struct whereabouts *where = whereabouts_new(&departure->to);
    const char *executable = departure->scene->process->lineage->image->executable;
    buffer_format(out, "%s to ", executable ?: "a process");
    whereabouts_format(out, where);
}

void message_doubt(const struct departure *departure, const char *cause, const char *circumstance)
{
    _cleanup_(buffer_free) struct buffer reason = {0};
    buffer_format(&reason, "%s: ", cause);
    message_describe(&reason, departure);
    buffer_format(&reason, ", %s", circumstance);
    ledger_add_blind_spot(&departure->scene->sandbox->ledger, reason.data);
}

void message_raise_doubt(const struct departure *departure)
{
    const struct send_fact *send = departure->send;
    if (send->content != READING_UNREAD)
        message_doubt(departure, "opaque_message", "with a part that could hide a secret it had");
    else if (send->tls == TLS_UNREAD)
        message_doubt(departure, "unread_tls", "while it held a secret");
    else
        message_doubt(departure, send->unread ?: "unread", "with bytes that were not read");
}

#include "engine/incidents/wording.h"

#include "base/text.h"

static void add_secrets(struct buffer *out, const struct alert *alert)
{
    size_t others = alert->credentials.count - 1;
    if (alert->evidence == EVIDENCE_FLOW)
        buffer_add_text(out, "data from ");
    bool is_decoy = alert->credentials.items[0].decoy;
    if (is_decoy)
        buffer_add_text(out, "the decoy of ");
    buffer_add_text(out, alert->credentials.items[0].title);
    if (others)
        buffer_format(out, " and %zu other %s%s", others, is_decoy ? "decoy" : "secret",
                      others == 1 ? "" : "s");
}

static void add_way_out(struct buffer *out, const struct alert *alert, const char *exit)
{
    static const char *const ways[] = {
        [EXIT_NETWORK] = "to",
        [EXIT_DNS] = "in a DNS query to",
        [EXIT_RESPONSE] = "in a response to",
        [EXIT_STDOUT] = "to",
    };
    bool is_plural = alert->evidence == EVIDENCE_VALUE && alert->credentials.count > 1;
    if (alert->blocked)
        buffer_format(out, " %s %s on the way", is_plural ? "were" : "was",
                      alert->masked ? "masked" : "stopped");
    else if (alert->outcome == OUTCOME_FAILURE)
        buffer_add_text(out, " failed to go");
    else
        buffer_add_text(out, " went");
    buffer_format(out, " %s %s", ways[alert->exit], exit);
    if (alert->would_block)
        buffer_add_text(out, ", which --enforce would have stopped");
}

char *format_alert_message(const struct alert *alert, const struct pending_alert *pending,
                           const char *exit)
{
    struct buffer out = {0};
    if (alert->evidence != EVIDENCE_BEHAVIOR) {
        add_secrets(&out, alert);
        add_way_out(&out, alert, exit);
        return buffer_take(&out);
    }
    if (pending->to_allow.count == 1 && alert->exit == EXIT_DNS)
        exit = pending->to_allow.items[0];
    const char *about = exit ?: pending->rule->form == RULE_MATCH ? pending->origin : NULL;
    char client[ADDRESS_TEXT_MAX];
    if (about && address_is_set(&alert->destination.client))
        return xformat("%s (%s, from %s to %s)", alert->rule->title, alert->sandbox ?: "no sandbox",
                       address_format(&alert->destination.client, client), about);
    buffer_format(&out, "%s%s", alert->would_block ? "dry run: " : "", alert->rule->title);
    if (about)
        buffer_format(&out, " (%s)", about);
    return buffer_take(&out);
}

static void add_encoding(struct buffer *out, const char *encoding)
{
    if (text_equal(encoding, "basic"))
        buffer_add_text(out, ", as HTTP Basic credentials");
    else if (text_equal(encoding, "reversed"))
        buffer_add_text(out, ", reversed");
    else if (text_equal(encoding, "whole"))
        buffer_add_text(out, ", with all of the value that holds it");
    else if (text_equal(encoding, "pieces"))
        buffer_add_text(out, ", a few characters at a time");
    else if (encoding && !text_equal(encoding, "plain"))
        buffer_format(out, ", %s-encoded", encoding);
}

static void add_place(struct buffer *out, const struct sighting *sighting)
{
    if (sighting->place == PLACE_HEADER && sighting->name)
        buffer_format(out, ", in the %s header", sighting->name);
    else if (sighting->place == PLACE_QUERY || sighting->place == PLACE_URL)
        buffer_add_text(out, ", in the URL");
    else if (sighting->place == PLACE_BODY)
        buffer_add_text(out, ", in the body");
}

static void prove_value(struct buffer *out, const struct alert *alert, const struct leak *leak)
{
    buffer_add_text(out, alert->credentials.count > 1 ? "their values" : "its value");
    add_encoding(out, leak->sighting.encoding);
    add_place(out, &leak->sighting);
    if (alert->destination.tls == TLS_READ)
        buffer_add_text(out, ", inside TLS");
    if (leak->standing == STANDING_MISPLACED)
        buffer_add_text(out, "; the host is a home, but that is not where it authenticates");
    else if (leak->standing == STANDING_SIGNING)
        buffer_add_text(out, "; such a key only signs, and is never sent");
    else if (leak->standing == STANDING_SECOND_DOMAIN)
        buffer_format(out, "; it had logged in at %s", leak->credential->first_login.name);
}

static void prove_flow(struct buffer *out, const struct alert *alert, const struct leak *leak)
{
    if (leak->source->kind == BY_HOLDING) {
        buffer_add_text(out, "the sender had the secret, and sent random-looking data that was in "
                             "nothing it had read; the value itself was not seen");
        return;
    }
    static const char *const beginnings[] = {
        [BY_FILE] = "a read of the credential",
        [BY_PROCESS] = "a read of a process's environment or memory",
        [BY_VALUE] = "a write of the secret's value",
        [BY_REQUEST] = "a request or command line that held the secret",
        [BY_ARGUMENT] = "a command line that held the secret",
        [BY_GETENV] = "a getenv() of the secret",
    };
    buffer_format(out, "the sender had data that stems from %s; the value itself was not seen",
                  beginnings[leak->source->kind]);
    if (alert->destination.tls == TLS_UNREAD)
        buffer_add_text(out, ", and its TLS could not be read");
    else if (leak->stands_alone)
        buffer_add_text(out, ", but the message could hide it");
}

static void prove_count(struct buffer *out, const struct pending_alert *pending)
{
    buffer_format(out, "%zu %s within %g s", pending->rule->at_least,
                  pending->rule->distinct ? "different ones" : "times",
                  (double)pending->rule->window / SECOND);
    array_each(example, &pending->examples)
        buffer_format(out, "%s %s", example == pending->examples.items ? ":" : ",", *example);
}

static void prove_behavior(struct buffer *out, const struct alert *alert,
                           const struct pending_alert *pending)
{
    static const char *const scopes[] = {
        [ALONG_PROCESS] = "in one process",
        [ALONG_FLOW] = "along one flow of data",
        [ALONG_SANDBOX] = "in one sandbox",
    };
    const struct rule *rule = pending->rule;
    if (rule->form == RULE_COUNT)
        prove_count(out, pending);
    else if (rule->form == RULE_SEQUENCE)
        buffer_format(out, "the rule's %zu steps, in order, within %g s and %s", rule->steps.count,
                      (double)rule->window / SECOND, scopes[rule->scope]);
    else if (pending->reason || pending->refusal)
        buffer_format(out, "the broker says: %s", pending->reason ?: pending->refusal);
    else if (alert->destination.method && alert->destination.path)
        buffer_format(out, "the request %s %s", alert->destination.method, alert->destination.path);
    else if (alert->would_block)
        buffer_add_text(out, "--enforce would have denied it; the dry run let it through");
    else
        buffer_add_text(out, alert->blocked ? "enforcement denied it" : "the call itself was seen");
}

char *format_alert_proof(const struct alert *alert, const struct pending_alert *pending)
{
    struct buffer out = {0};
    if (alert->evidence == EVIDENCE_VALUE)
        prove_value(&out, alert, &pending->leaks.items[0]);
    else if (alert->evidence == EVIDENCE_FLOW)
        prove_flow(&out, alert, &pending->leaks.items[0]);
    else
        prove_behavior(&out, alert, pending);
    return buffer_take(&out);
}

static const char *choose_advice(const struct alert *alert)
{
    if (alert->rule->advice)
        return alert->rule->advice;
    if (!alert->credentials.count)
        return "check what this process is, and who started it";
    array_each(credential, &alert->credentials) {
        if (!text_equal(credential->rotate, alert->credentials.items[0].rotate))
            return "rotate each of these secrets";
    }
    return alert->credentials.items[0].rotate;
}

char *format_alert_advice(const struct alert *alert, const struct pending_alert *pending)
{
    /* --allow would open the host to every lease. */
    if (pending->to_allow.count && address_is_set(&alert->destination.client))
        return xstrdup("if the destination is expected, give the lease a grant for it");
    if (!pending->to_allow.count)
        return xstrdup(choose_advice(alert));
    struct buffer out = {0};
    buffer_format(&out, "%s:", choose_advice(alert));
    array_each(name, &pending->to_allow)
        buffer_format(&out, " --allow %s", *name);
    return buffer_take(&out);
}

#include "engine/incidents/wording.h"

#include "base/text.h"

#define MAX_HOMES_SHOWN 5

static void add_secrets(struct buffer *out, const struct alert *alert)
{
    size_t others = alert->credentials.count - 1;
    if (alert->evidence == EVIDENCE_FLOW)
        buffer_add_text(out, "data from ");
    buffer_add_text(out, alert->credentials.items[0].title);
    if (others)
        buffer_format(out, " and %zu other secret%s", others, others == 1 ? "" : "s");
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
        buffer_format(out, " %s stopped on the way", is_plural ? "were" : "was");
    else if (alert->outcome == OUTCOME_FAILURE)
        buffer_add_text(out, " failed to go");
    else
        buffer_add_text(out, " went");
    buffer_format(out, " %s %s", ways[alert->exit], exit);
}

char *word_message(const struct alert *alert, const struct draft *draft, const char *exit)
{
    struct buffer out = {0};
    if (alert->evidence != EVIDENCE_BEHAVIOR) {
        add_secrets(&out, alert);
        add_way_out(&out, alert, exit);
        return buffer_take(&out);
    }
    if (draft->to_allow.count == 1 && alert->exit == EXIT_DNS)
        exit = draft->to_allow.items[0];
    const char *about = exit ?: draft->rule->form == RULE_MATCH ? draft->origin : NULL;
    return about ? xformat("%s (%s)", alert->rule->title, about) : xstrdup(alert->rule->title);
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
    if (leak->source->means == BY_HOLDING) {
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
                  beginnings[leak->source->means]);
    if (alert->destination.tls == TLS_UNREAD)
        buffer_add_text(out, ", and its TLS could not be read");
    else if (leak->stands_alone)
        buffer_add_text(out, ", but the message could hide it");
}

static void prove_count(struct buffer *out, const struct draft *draft)
{
    buffer_format(out, "%zu %s within %g s", draft->rule->at_least,
                  draft->rule->distinct ? "different ones" : "times",
                  (double)draft->rule->window / SECOND);
    array_each(example, &draft->examples)
        buffer_format(out, "%s %s", example == draft->examples.items ? ":" : ",", *example);
}

static void prove_behavior(struct buffer *out, const struct alert *alert, const struct draft *draft)
{
    static const char *const scopes[] = {
        [ALONG_PROCESS] = "in one process",
        [ALONG_FLOW] = "along one flow of data",
        [ALONG_SANDBOX] = "in one sandbox",
    };
    const struct rule *rule = draft->rule;
    if (rule->form == RULE_COUNT)
        prove_count(out, draft);
    else if (rule->form == RULE_SEQUENCE)
        buffer_format(out, "the rule's %zu steps, in order, within %g s and %s", rule->steps.count,
                      (double)rule->window / SECOND, scopes[rule->scope]);
    else if (alert->destination.method && alert->destination.path)
        buffer_format(out, "the request %s %s", alert->destination.method, alert->destination.path);
    else
        buffer_add_text(out, alert->blocked ? "enforcement denied it" : "the call itself was seen");
}

char *word_proof(const struct alert *alert, const struct draft *draft)
{
    struct buffer out = {0};
    if (alert->evidence == EVIDENCE_VALUE)
        prove_value(&out, alert, &draft->leaks.items[0]);
    else if (alert->evidence == EVIDENCE_FLOW)
        prove_flow(&out, alert, &draft->leaks.items[0]);
    else
        prove_behavior(&out, alert, draft);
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

char *word_advice(const struct alert *alert, const struct draft *draft)
{
    if (!draft->to_allow.count)
        return xstrdup(choose_advice(alert));
    struct buffer out = {0};
    buffer_format(&out, "%s:", choose_advice(alert));
    array_each(name, &draft->to_allow)
        buffer_format(&out, " --allow %s", *name);
    return buffer_take(&out);
}

static void add_homes(struct buffer *out, const struct credential_kind *kind)
{
    size_t shown = 0;
    array_each(home, &kind->homes) {
        if (home->name && shown < MAX_HOMES_SHOWN)
            buffer_format(out, "%s %s", shown++ ? "," : "; its kind's homes are", home->name);
    }
    if (shown && shown < kind->homes.count)
        buffer_format(out, " and %zu more", kind->homes.count - shown);
}

char *word_reason(const struct alert *alert, const struct rules *rules)
{
    if (alert->evidence == EVIDENCE_BEHAVIOR)
        return xstrdup("what the process did fits the rule, and no exception applies");

    struct buffer out = {0};
    const struct credential_kind *kind = kind_named(rules, alert->credentials.items[0].kind);
    buffer_add_text(&out, standing_meaning(alert->standing));
    if (text_equal(alert->standing, standing_name(STANDING_MISPLACED))) {
        array_each(place, &kind->places)
            buffer_format(&out, "%s %s", place == kind->places.items ? ":" : ",", *place);
    } else if (!kind->signs || alert->evidence == EVIDENCE_FLOW) {
        add_homes(&out, kind);
    }
    if (alert->destination.claimed)
        buffer_format(&out, "; the request names %s, which nothing vouches for",
                      alert->destination.claimed);
    return buffer_take(&out);
}

static void add_match(struct buffer *out, const struct match *match)
{
    array_each(condition, match) {
        buffer_format(out, "%s%s is%s", condition == match->items ? "" : " and ",
                      field_name(condition->field), condition->negated ? " not" : "");
        array_each(pattern, &condition->patterns)
            buffer_format(out, "%c%s", pattern == condition->patterns.items ? ' ' : '|', *pattern);
    }
}

char *word_rule(const struct rule *rule)
{
    struct buffer out = {0};
    buffer_format(&out, "%s fires ", rule->id);
    if (rule->form == RULE_COUNT)
        buffer_format(&out, "at a count of %zu ", rule->at_least);
    array_each(step, &rule->steps) {
        buffer_add_text(&out, step == rule->steps.items ? "when " : ", and then ");
        add_match(&out, step);
    }
    return buffer_take(&out);
}

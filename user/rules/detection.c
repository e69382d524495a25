#include "rules/detection.h"

#include <strings.h>

static const char *const severity_names[SEVERITIES] = {
    [SEVERITY_LOW] = "low",
    [SEVERITY_MEDIUM] = "medium",
    [SEVERITY_HIGH] = "high",
    [SEVERITY_CRITICAL] = "critical",
};

static const char *const field_names[FIELDS] = {
    [FIELD_FACT] = "fact",
    [FIELD_RULE] = "rule",
    [FIELD_SANDBOX] = "sandbox",
    [FIELD_USER] = "user",
    [FIELD_EXECUTABLE] = "executable",
    [FIELD_SCRIPT] = "script",
    [FIELD_ANCESTOR] = "ancestor",
    [FIELD_ARGS] = "args",
    [FIELD_CREDENTIAL] = "credential",
    [FIELD_ORIGIN] = "origin",
    [FIELD_FINGERPRINT] = "fingerprint",
    [FIELD_EXPECTED] = "expected",
    [FIELD_SOURCE] = "source",
    [FIELD_OUTCOME] = "outcome",
    [FIELD_DESTINATION] = "destination",
    [FIELD_GROUP] = "group",
    [FIELD_PORT] = "port",
    [FIELD_ALLOWED] = "allowed",
    [FIELD_METHOD] = "method",
    [FIELD_PATH] = "path",
    [FIELD_FETCHES] = "fetches",
    [FIELD_EVIDENCE] = "evidence",
    [FIELD_EXIT] = "exit",
    [FIELD_ENCODING] = "encoding",
    [FIELD_STANDING] = "standing",
    [FIELD_CONTENT] = "content",
    [FIELD_LOGIN] = "login",
    [FIELD_REFUSAL] = "refusal",
    [FIELD_CONTAINER] = "container",
    [FIELD_IMAGE] = "image",
    [FIELD_POD] = "pod",
    [FIELD_NAMESPACE] = "namespace",
    [FIELD_LABEL] = "label",
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The engine and the facts define these words. test_schema.c checks that the lists agree. */
static const char *const *const words[FIELDS] = {
    [FIELD_FACT] =
        WORDS("leak", "use", "alert", "start", "rules", "sandbox", "sandbox_end", "container",
              "credential", "fork", "exec", "args", "exit", "open", "read", "getenv", "put", "take",
              "reset", "name", "connect", "send", "sent", "block", "request", "gap", "end"),
    [FIELD_SOURCE] = WORDS("file", "environ", "memory", "metadata"),
    [FIELD_OUTCOME] = WORDS("success", "failure"),
    [FIELD_EXPECTED] = WORDS("true", "false"),
    [FIELD_ALLOWED] = WORDS("true", "false"),
    [FIELD_EVIDENCE] = WORDS("value", "flow", "behavior"),
    [FIELD_EXIT] = WORDS("network", "dns", "response", "stdout"),
    [FIELD_STANDING] = WORDS("home", "elsewhere", "misplaced", "prompt", "signing", "unknown-home",
                             "disguised", "together", "dumped", "second-domain", "unbrokered",
                             "decoy", "decoy-elsewhere", "marked", "ambient", "picked", "made"),
    [FIELD_CONTENT] = WORDS("value", "plain", "opaque", "unread"),
    [FIELD_LOGIN] = WORDS("own", "foreign"),
};

_Static_assert(FIELDS <= 64, "a set of fields is a uint64_t");

const char *severity_name(enum severity severity)
{
    return severity_names[severity];
}

bool severity_parse(enum severity *out, const char *name)
{
    for (int severity = 0; severity < SEVERITIES; severity++) {
        if (strcasecmp(name, severity_names[severity]) == 0) {
            *out = severity;
            return true;
        }
    }
    return false;
}

const char *field_name(enum field field)
{
    return field_names[field];
}

const char *const *field_words(enum field field)
{
    return words[field];
}

static void match_free(struct match *match)
{
    array_each(condition, match) {
        strings_free(&condition->patterns);
        hosts_free(&condition->hosts);
    }
    array_free(match);
}

void rule_clear_form(struct rule *rule)
{
    array_each(step, &rule->steps)
        match_free(step);
    array_free(&rule->steps);
    rule->scope = ALONG_PROCESS;
    rule->window = rule->at_least = rule->distinct = rule->per = 0;
}

void rule_free(struct rule *rule)
{
    rule_clear_form(rule);
    strings_free(&rule->attack);
    free(rule->advice);
    free(rule->title);
    free(rule->id);
}

void container_allowlist_free(struct container_allowlist *allowlist)
{
    match_free(&allowlist->match);
    hosts_free(&allowlist->hosts);
    free(allowlist->selector);
}

void exception_free(struct exception *exception)
{
    match_free(&exception->match);
    free(exception->reason);
}

/* Detection rules and exceptions, and the fields of an observation that they can test. */
#pragma once

#include "base/host.h"

enum severity {
    SEVERITY_LOW,
    SEVERITY_MEDIUM,
    SEVERITY_HIGH,
    SEVERITY_CRITICAL,
    SEVERITIES,
};

const char *severity_name(enum severity severity);
bool severity_parse(enum severity *out, const char *name);

enum field {
    FIELD_FACT,
    FIELD_RULE,
    FIELD_SANDBOX,
    FIELD_USER,
    FIELD_EXECUTABLE,
    FIELD_SCRIPT,
    FIELD_ANCESTOR,
    FIELD_ARGS,
    FIELD_CREDENTIAL,
    FIELD_ORIGIN,
    FIELD_FINGERPRINT,
    FIELD_EXPECTED,
    FIELD_SOURCE,
    FIELD_OUTCOME,
    FIELD_DESTINATION,
    FIELD_GROUP,
    FIELD_PORT,
    FIELD_ALLOWED,
    FIELD_METHOD,
    FIELD_PATH,
    FIELD_FETCHES,
    FIELD_EVIDENCE,
    FIELD_EXIT,
    FIELD_ENCODING,
    FIELD_STANDING,
    FIELD_CONTENT,
    FIELD_LOGIN,
    FIELD_REFUSAL,
    FIELD_CONTAINER,
    FIELD_IMAGE,
    FIELD_POD,
    FIELD_NAMESPACE,
    FIELD_LABEL,
    FIELDS,
};

static inline bool field_is_of_container(enum field field)
{
    return field >= FIELD_CONTAINER && field <= FIELD_LABEL;
}

const char *field_name(enum field field);
/* Every value that a field can have, then NULL. NULL for a field that can have any. */
const char *const *field_words(enum field field);

/* Holds when any of the field's values fits any pattern; negated, when none does. */
struct condition {
    enum field field;
    bool negated;
    struct strings patterns; /* true, false and numbers are spelled out */
    struct hosts hosts;      /* the same patterns, for FIELD_DESTINATION */
};

/* Holds when all its conditions do. */
struct match {
    struct condition *items;
    size_t count;
    size_t capacity;
};

#define RULE_MAX_STEPS 16

enum rule_form {
    RULE_MATCH,
    RULE_SEQUENCE,
    RULE_COUNT,
};

enum rule_scope {
    ALONG_PROCESS,
    ALONG_FLOW,
    ALONG_SANDBOX,
};

struct rule {
    char *id;
    char *title;
    char *advice;
    enum severity severity;
    struct strings attack;
    bool enabled;
    enum rule_form form;
    ARRAY(struct match) steps; /* one, unless it is a sequence */
    enum rule_scope scope;
    uint64_t window;   /* nanoseconds */
    size_t at_least;   /* count */
    uint64_t distinct; /* count: a bit per field that makes up a value; none counts every match */
    uint64_t per;      /* count: a bit per field whose values are counted apart */
};

struct exception {
    struct match match; /* FIELD_RULE is the rule that would alert */
    char *reason;
    uint64_t expires; /* nanoseconds since the epoch, or NEVER */
};

/* An entry of "allow" whose hosts are allowed only for some containers. */
struct container_allowlist {
    struct match match; /* tests only the fields of a container */
    struct hosts hosts;
    char *selector; /* the match as JSON, which names the list from one reload to the next */
};

void container_allowlist_free(struct container_allowlist *allowlist);
/* Forgets what a rule tests, and keeps how it is named and reported. */
void rule_clear_form(struct rule *rule);
void rule_free(struct rule *rule);
void exception_free(struct exception *exception);

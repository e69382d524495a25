#include "cli/replay/remedy.h"

#include <ctype.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/ruleset.h"
#include "engine/exits/whereabouts.h"
#include "observe/names/domain.h"

#define PATTERN_MAX 1000

/* What an exception tests, beside the rule. */
enum detail {
    BY_PROGRAM = 1 << 0,
    BY_DESTINATION = 1 << 1,
    BY_REQUEST = 1 << 2, /* the command line and the URL's path */
    BY_PARENT = 1 << 3,
    BY_SANDBOX = 1 << 4,
};

/* The first suits most alerts. Then one that tells look-alikes apart, then those for counts. */
static const unsigned attempts[] = {
    BY_PROGRAM | BY_DESTINATION,
    BY_PROGRAM | BY_DESTINATION | BY_REQUEST,
    BY_PROGRAM | BY_DESTINATION | BY_REQUEST | BY_PARENT,
    BY_PROGRAM | BY_DESTINATION | BY_SANDBOX,
    BY_PROGRAM | BY_DESTINATION | BY_REQUEST | BY_PARENT | BY_SANDBOX,
    BY_PROGRAM,
    BY_PARENT,
    0,
};

/*
 * A pattern for just this text. '?' stands in for wildcards, and for all that a terminal acts on.
 */
static char *pattern_for(const char *text)
{
    char *pattern = xformat("%.*s%s", PATTERN_MAX, text, strlen(text) > PATTERN_MAX ? "*" : "");
    for (size_t i = 0; i < PATTERN_MAX && pattern[i]; i++) {
        if (pattern[i] == '*' || !isprint((unsigned char)pattern[i]))
            pattern[i] = '?';
    }
    /* What redaction leaves differs from one run to the next. */
    for (char *start, *end; (start = strstr(pattern, "<redacted")) && (end = strchr(start, '>'));) {
        *start = '*';
        end++;
        memmove(start + 1, end, strlen(end) + 1);
    }
    return pattern;
}

static void add_list(cJSON *object, const char *key, const struct strings *values)
{
    if (values->count == 1)
        cJSON_AddStringToObject(object, key, values->items[0]);
    else if (values->count)
        cJSON_AddItemToObject(
            object, key, cJSON_CreateStringArray(text_list_of(values).items, (int)values->count));
}

static void add_pattern(cJSON *object, const char *key, const char *text)
{
    _cleanup_free_ char *pattern = text && *text ? pattern_for(text) : NULL;
    if (pattern)
        cJSON_AddStringToObject(object, key, pattern);
}

static void add_endpoint(struct strings *hosts, const char *host, uint16_t port)
{
    struct buffer text = {0};
    format_endpoint(&text, host, port);
    *array_push(hosts) = buffer_take(&text);
}

/* A name that the request only claims has to be listed too, or it would take the match away. */
static void list_destination(struct strings *hosts, const struct alert *alert)
{
    const struct alert_destination *to = &alert->destination;
    char address[ADDRESS_TEXT_MAX];
    if (alert->exit == EXIT_DNS) {
        const char *domain = registered_domain(to->domain ?: "");
        if (host_is_literal(domain))
            *array_push(hosts) = xformat(domain == to->domain ? "%s" : "*.%s", domain);
        return;
    }
    if (to->domain && host_is_literal(to->domain))
        add_endpoint(hosts, to->domain, to->port);
    else if (address_is_set(&to->address))
        add_endpoint(hosts, address_format(&to->address, address),
                     alert->exit == EXIT_NETWORK ? to->port : 0);
    if (hosts->count && to->claimed && host_is_literal(to->claimed))
        strings_add(hosts, to->claimed);
}

static void add_credentials(cJSON *exception, const struct alert *alert)
{
    _cleanup_(strings_free) struct strings kinds = {0}, origins = {0};
    array_each(credential, &alert->credentials) {
        _cleanup_free_ char *kind = pattern_for(credential->kind);
        _cleanup_free_ char *origin = pattern_for(credential->origin);
        strings_add_once(&kinds, kind);
        strings_add_once(&origins, text_starts_with(origin, "process:") ? "process:*" : origin);
    }
    add_list(exception, "credential", &kinds);
    add_list(exception, "origin", &origins);
}

static void add_request(cJSON *exception, const struct alert *alert)
{
    _cleanup_(buffer_free) struct buffer line = {0};
    array_each(arg, &alert->process.args)
        buffer_format(&line, "%s%s", arg == alert->process.args.items ? "" : " ", *arg);
    add_pattern(exception, "args", line.data);
    add_pattern(exception, "path", alert->destination.path);
}

static cJSON *exception_for(const struct alert *alert, unsigned details)
{
    cJSON *exception = cJSON_CreateObject();
    cJSON_AddStringToObject(exception, "rule", alert->rule->id);
    if (details & BY_PROGRAM) {
        add_pattern(exception, "executable", alert->process.executable);
        add_pattern(exception, "script", alert->process.script);
    }
    if (details & BY_PARENT && alert->ancestors.count)
        add_pattern(exception, "ancestor",
                    alert->ancestors.items[0].script ?: alert->ancestors.items[0].executable);
    if (details & BY_SANDBOX)
        add_pattern(exception, "sandbox", alert->sandbox);
    if (details & BY_REQUEST)
        add_request(exception, alert);
    if (alert->evidence != EVIDENCE_BEHAVIOR)
        add_credentials(exception, alert);
    if (details & BY_DESTINATION && alert->has_exit) {
        _cleanup_(strings_free) struct strings hosts = {0};
        list_destination(&hosts, alert);
        add_list(exception, "destination", &hosts);
        cJSON_AddStringToObject(exception, "exit", exit_type_name(alert->exit));
    }
    cJSON_AddStringToObject(exception, "reason", "reviewed: this is expected");
    return exception;
}

/* The variable that a secret of no known home came from, if a home is all that it lacks. */
static const char *homeless_variable(const struct alert *alert)
{
    if (!text_equal(alert->standing, "unknown-home") || alert->credentials.count != 1)
        return NULL;
    const char *origin = alert->credentials.items[0].origin;
    const char *name = text_starts_with(origin, "env:") ? origin + strlen("env:") : "";
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return isalpha((unsigned char)*name) && !*end ? name : NULL;
}

static cJSON *home_for(const char *variable, const struct strings *hosts)
{
    cJSON *kind = ruleset_kind_of_variable(variable);
    add_list(kind, "homes", hosts);
    return kind;
}

static void add_file(struct strings *files, const struct alert *alert, const char *section,
                     cJSON *entry)
{
    _cleanup_(json_free) cJSON *file = cJSON_CreateObject();
    _cleanup_free_ char *description =
        xformat("Quiets %s %s: %s", alert->rule->id, alert->id, alert->message);
    cJSON_AddNumberToObject(file, "version", 1);
    add_pattern(file, "description", description);
    cJSON_AddItemToArray(cJSON_AddArrayToObject(file, section), entry);
    _cleanup_free_ char *text = cJSON_Print(file);
    strings_add_once(files, text);
}

void remedies_for(const struct alert *alert, struct strings *files)
{
    const char *variable = homeless_variable(alert);
    _cleanup_(strings_free) struct strings hosts = {0};
    if (variable)
        list_destination(&hosts, alert);
    if (hosts.count)
        add_file(files, alert, "credentials", home_for(variable, &hosts));
    for (size_t i = 0; i < ARRAY_SIZE(attempts); i++)
        add_file(files, alert, "exceptions", exception_for(alert, attempts[i]));
}

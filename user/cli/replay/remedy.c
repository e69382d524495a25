#include "cli/replay/remedy.h"

#include "base/text.h"
#include "learn/rule_text.h"
#include "observe/names/domain.h"

/* The fields that an exception may test, besides the id of the alert's rule. */
enum detail {
    BY_PROGRAM = 1 << 0,
    BY_DESTINATION = 1 << 1,
    BY_REQUEST = 1 << 2, /* the command line and the URL's path */
    BY_PARENT = 1 << 3,
    BY_SANDBOX = 1 << 4,
};

/*
 * The exceptions to try, in order. The first suits most alerts. The next four tell an alert from
 * similar ones. The last three are broad, for rules that count events across destinations or
 * programs.
 */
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

static void add_endpoint(struct strings *hosts, const char *host, uint16_t port)
{
    *array_push(hosts) = endpoint_text(host, port);
}

static void add_path(cJSON *object, const char *key, const char *path, const struct alert *alert)
{
    _cleanup_free_ char *portable = path ? portable_path(path, alert->folders) : NULL;
    add_pattern(object, key, portable);
}

/*
 * Lists the alert's destination as rule files spell it. If the request claimed another host, that
 * name is listed too: a rule matches only if it covers both.
 */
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
        _cleanup_free_ char *portable = portable_origin(credential->origin, alert->folders);
        _cleanup_free_ char *origin = pattern_for(portable);
        strings_add_once(&kinds, kind);
        strings_add_once(&origins, text_starts_with(origin, "process:") ? "process:*" : origin);
    }
    add_list(exception, "credential", &kinds);
    add_list(exception, "origin", &origins);
}

/*
 * Replaces each mention of a folder in a command line's pattern by '*', so that the exception also
 * fits a run in another folder.
 */
static void generalise(char *pattern, const char *folder)
{
    _cleanup_free_ char *spelled = pattern_for(folder ?: "");
    size_t len = strlen(spelled);
    for (char *at = pattern; len > 1 && (at = strstr(at, spelled)); at++) {
        *at = '*';
        memmove(at + 1, at + len, strlen(at + len) + 1);
    }
}

static void add_request(cJSON *exception, const struct alert *alert)
{
    _cleanup_(buffer_free) struct buffer line = {0};
    array_each(arg, &alert->process.args)
        buffer_format(&line, "%s%s", arg == alert->process.args.items ? "" : " ", *arg);
    _cleanup_free_ char *args = pattern_for(buffer_text(&line));
    const char *home = alert->folders->home, *start = alert->folders->start;
    bool start_first = home && start && text_starts_with(start, home);
    generalise(args, start_first ? start : home);
    generalise(args, start_first ? home : start);
    if (*args)
        cJSON_AddStringToObject(exception, "args", args);
    add_pattern(exception, "path", alert->destination.path);
}

static cJSON *exception_for(const struct alert *alert, unsigned details)
{
    cJSON *exception = cJSON_CreateObject();
    cJSON_AddStringToObject(exception, "rule", alert->rule->id);
    if (details & BY_PROGRAM) {
        add_path(exception, "executable", alert->process.executable, alert);
        add_path(exception, "script", alert->process.script, alert);
    }
    if (details & BY_PARENT && alert->ancestors.count)
        add_path(exception, "ancestor",
                 alert->ancestors.items[0].script ?: alert->ancestors.items[0].executable, alert);
    /* An alert about a lease has no program to narrow the exception by. */
    if (details & BY_SANDBOX || address_is_set(&alert->destination.client))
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

/*
 * Whether the credential's place in the request belongs in the home's "places". It does if the
 * value was sent as a key, or plainly in a URL or a raw stream, as webhooks and bare passwords are.
 */
static bool could_authenticate(const struct alert *alert, const struct alert_credential *credential)
{
    bool has_no_name = credential->place == PLACE_URL || credential->place == PLACE_RAW;
    return credential->as_key || (has_no_name && text_equal(alert->standing, "disguised") &&
                                  text_equal(credential->encoding, "plain"));
}

static cJSON *homes_for(const struct alert *alert, const struct strings *hosts, bool with_places)
{
    cJSON *homes = cJSON_CreateArray();
    _cleanup_(strings_free) struct strings listed = {0};
    array_each(credential, &alert->credentials) {
        _cleanup_(json_free) cJSON *home = home_entry_new(credential, alert->folders);
        add_list(home, "hosts", hosts);
        _cleanup_free_ char *place = place_text(credential);
        if (with_places && place && could_authenticate(alert, credential))
            cJSON_AddStringToObject(home, "places", place);
        _cleanup_free_ char *text = cJSON_PrintUnformatted(home);
        if (strings_add_once(&listed, text))
            cJSON_AddItemToArray(homes, take_ptr(home));
    }
    return homes;
}

static void add_file(struct strings *files, const struct alert *alert, const char *section,
                     cJSON *entries)
{
    _cleanup_(json_free) cJSON *file = cJSON_CreateObject();
    _cleanup_free_ char *description =
        xformat("Quiets %s %s: %s", alert->rule->id, alert->id, alert->message);
    cJSON_AddNumberToObject(file, "version", 1);
    add_pattern(file, "description", description);
    cJSON_AddItemToObject(file, section, entries);
    _cleanup_free_ char *text = cJSON_Print(file);
    strings_add_once(files, text);
}

/*
 * At a home, the broker swaps a decoy for the real value. So a host gets none on the strength of a
 * decoy that it was sent in any other way than as a key.
 */
static bool may_get_home(const struct alert *alert)
{
    array_each(credential, &alert->credentials) {
        if (credential->decoy && !credential->as_key)
            return false;
    }
    return alert->evidence != EVIDENCE_BEHAVIOR && alert->has_exit;
}

void remedies_for(const struct alert *alert, struct remedies *remedies)
{
    _cleanup_(strings_free) struct strings hosts = {0};
    if (may_get_home(alert))
        list_destination(&hosts, alert);
    if (hosts.count) {
        add_file(&remedies->homes, alert, "homes", homes_for(alert, &hosts, false));
        add_file(&remedies->homes, alert, "homes", homes_for(alert, &hosts, true));
    }
    for (size_t i = 0; i < ARRAY_SIZE(attempts); i++) {
        cJSON *exceptions = cJSON_CreateArray();
        cJSON_AddItemToArray(exceptions, exception_for(alert, attempts[i]));
        add_file(&remedies->exceptions, alert, "exceptions", exceptions);
    }
}

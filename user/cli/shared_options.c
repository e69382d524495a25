#include "cli/shared_options.h"

#include <unistd.h>

#include "base/host.h"
#include "base/text.h"

#define SANDBOX_ID_MAX 200
/*
 * A --secret-env name that equals some variable's value is taken for a secret given by mistake, but
 * only from this length on. Shorter values, such as a host's name, can be equal by chance.
 */
#define SECRET_MIN 16

static struct watch_config parsed = {
    .output.terminal_fd = STDERR_FILENO,
    .heartbeat = MINUTE,
    .runtime_directory = DEFAULT_RUNTIME_DIRECTORY,
};

/* Traces record these options, so a host must come without a user, password or query. */
static const char *check_host(const char *text)
{
    if (strpbrk(text, "@?"))
        return "give the host alone, without a user, a password or a query";
    _cleanup_(hosts_free) struct hosts hosts = {0};
    return hosts_add(&hosts, text);
}

static const char *option_allow(void *target, const char *value)
{
    return check_host(value) ?: option_list(target, value);
}

static const char *option_profile(void *target, const char *value)
{
    if (!rules_profile(value))
        return "expected claude, codex, gemini or opencode";
    strings_add_once(target, value);
    return NULL;
}

static bool is_value_of_a_variable(const char *text)
{
    for (char **entry = environ; strlen(text) >= SECRET_MIN && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals && text_equal(equals + 1, text))
            return !getenv(text);
    }
    return false;
}

static const char *option_secret_env(void *target, const char *value)
{
    _cleanup_free_ char *name = xstrdup(value);
    char *host = name;
    strsep(&host, "=");
    if (!text_is_variable_name(name) || is_value_of_a_variable(name))
        return "expected the name of a variable, not its value";
    if (host && text_equal(host, getenv(name)))
        return "what follows '=' is the secret's home, such as api.example.com, not its value";
    return (host ? check_host(host) : NULL) ?: option_list(target, value);
}

/* The place of a value among the names of an enum's three constants, or -1. */
static int find_choice(const char *value, const char *const names[3])
{
    int choice = 2;
    while (choice >= 0 && strcasecmp(value, names[choice]) != 0)
        choice--;
    return choice;
}

static const char *option_sensor(void *target, const char *value)
{
    static const char *const names[] = {
        [SENSOR_AUTO] = "auto", [SENSOR_EBPF] = "ebpf", [SENSOR_PRELOAD] = "preload"};
    int choice = find_choice(value, names);
    if (choice < 0)
        return "expected auto, ebpf or preload";
    *(enum sensor_choice *)target = choice;
    return NULL;
}

static const char *option_hooks(void *target, const char *value)
{
    static const char *const names[] = {[HOOKS_AUTO] = "auto",
                                        [HOOKS_FUNCTIONS] = "functions",
                                        [HOOKS_TRACEPOINTS] = "tracepoints"};
    int choice = find_choice(value, names);
    if (choice < 0)
        return "expected auto, functions or tracepoints";
    *(enum hook_choice *)target = choice;
    return NULL;
}

static const char *option_sandbox(void *target, const char *value)
{
    _cleanup_(buffer_free) struct buffer valid = {0};
    text_add_valid(&valid, value, strlen(value));
    if (valid.len != strlen(value) || valid.len > SANDBOX_ID_MAX)
        return "expected at most 200 bytes of UTF-8";
    return option_text(target, value);
}

const char *option_fail_on(void *target, const char *value)
{
    struct fail_on *fail_on = target;
    _cleanup_free_ char *words = xstrdup(value);
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, ",");
        enum severity severity;
        if (strcasecmp(word, "inconclusive") == 0) {
            fail_on->inconclusive = true;
        } else if (severity_parse(&severity, word)) {
            fail_on->severity = fail_on->by_severity ? MIN(fail_on->severity, severity) : severity;
            fail_on->by_severity = true;
        } else {
            return "expected low, medium, high, critical or inconclusive";
        }
    }
    return NULL;
}

const struct option_spec rule_options[] = {
    {"rules", "FILE|DIR", "add these rules to the built-in ones; may be repeated", option_list,
     &parsed.rules.paths},
    {"profile", "NAME",
     "add the hosts and grants of an agent: claude, codex, gemini or opencode; may be repeated",
     option_profile, &parsed.rules.profiles},
    {"allow", "HOST|CIDR",
     "an expected destination: quiets flow alerts, never those that found a value; may be repeated",
     option_allow, &parsed.rules.allow},
    {"secret-env", "NAME[=HOST]",
     "this variable holds a secret of any shape, and HOST is its home; may be repeated",
     option_secret_env, &parsed.rules.secret_env},
    {0},
};

const struct option_spec output_options[] = {
    {"json", "FILE|-", "write alerts and the summary as NDJSON", option_text, &parsed.output.json},
    {"events", NULL, "put every fact in the JSON too", option_flag, &parsed.output.events},
    {"syslog", "[URL]", "send records to the local syslog, udp://HOST:PORT or tcp://HOST:PORT",
     option_text, &parsed.output.syslog},
    {"log", "FILE", "append the terminal's text to a file instead", option_text,
     &parsed.output.log},
    {"learn", "FILE", "write the hosts, homes and grants that were needed as a rule file",
     option_text, &parsed.learn},
    {"fail-on", "LEVEL", FAIL_ON_HELP, option_fail_on, &parsed.fail_on},
    {0},
};

const struct option_spec watch_options[] = {
    {"record", "FILE", "save a trace, which holds no secret, for replay and report", option_text,
     &parsed.record},
    {"sandbox", "ID", "the identity on every record", option_sandbox, &parsed.sandbox},
    {"sensor", "NAME", "auto, ebpf, or preload, which needs no privilege and serves only run",
     option_sensor, &parsed.sensor},
    {"hooks", "KIND",
     "auto, functions or tracepoints: where eBPF sees system calls. auto, the default, means "
     "functions for monitor where it can, and tracepoints for run",
     option_hooks, &parsed.hooks},
    {"enforce", NULL, "deny all egress but --allow; needs the eBPF sensor", option_flag,
     &parsed.enforce},
    {"dry-run", NULL, "with --enforce, report what would be blocked, and block nothing",
     option_flag, &parsed.dry_run},
    {0},
};

const struct option_spec daemon_options[] = {
    {"metrics", "ADDR:PORT", "serve Prometheus metrics", option_text, &parsed.output.metrics},
    {"host-name", "NAME", "the host's name in records, where a container has another", option_text,
     &parsed.host_name},
    {"heartbeat", "TIME", "how often to write a heartbeat record (default 1m; 0 is never)",
     option_duration, &parsed.heartbeat},
    {0},
};

/* A value given by mistake would reach error messages. */
static const char *option_pass(void *target, const char *value)
{
    bool is_assignment = strchr(value, '=') && strcspn(value, "=") < strcspn(value, "/");
    if (is_assignment || (!strchr(value, '/') && is_value_of_a_variable(value)))
        return "expected the name of a variable or a path, not a value";
    return option_list(target, value);
}

const struct option_spec broker_options[] = {
    {"broker", NULL,
     "give COMMAND decoys in place of credentials, and no network but --allow; add the real "
     "credential outside, at its home",
     option_flag, &parsed.broker},
    {"pass", "NAME|PATH", "with --broker, leave this variable or file real; may be repeated",
     option_pass, &parsed.pass},
    {0},
};

const struct option_spec key_options[] = {
    {"fingerprint-key", "FILE", "with the same key, a secret has the same fingerprint everywhere",
     option_text, &parsed.fingerprint_key},
    {"state-dir", "DIR", "holds this host's key, the syslog spool and the traces saved on alerts",
     option_text, &parsed.state_directory},
    {0},
};

const struct option_spec control_options[] = {
    {"runtime-dir", "DIR", "where control sockets are (default " DEFAULT_RUNTIME_DIRECTORY ")",
     option_text, &parsed.runtime_directory},
    {0},
};

struct watch_config shared_options_take(void)
{
    struct watch_config config = parsed;
    parsed = (struct watch_config){0};
    return config;
}

void shared_options_free(struct watch_config *config)
{
    strings_free(&config->rules.paths);
    strings_free(&config->rules.profiles);
    strings_free(&config->rules.allow);
    strings_free(&config->rules.secret_env);
    strings_free(&config->pass);
}

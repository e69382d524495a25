/* The options of `credtrace monitor`. The work is done in pipeline/monitor. */
#include <limits.h>

#include "cli/command.h"
#include "pipeline/monitor/monitor.h"

static struct monitor_options options;

static int watch_scope(struct watch_config *config, _unused_ int count, _unused_ char **operands)
{
    return monitor_watch(config, &options);
}

static const char *option_pid(void *target, const char *value)
{
    char *end;
    long pid = strtol(value, &end, 10);
    *(pid_t *)target = pid;
    return !*end && pid > 0 && pid <= INT_MAX ? NULL : "expected a process id";
}

static const struct option_spec own_options[] = {
    {"cgroup", "DIR", "watch this cgroup v2 subtree, not the host", option_text, &options.cgroup},
    {"parent", "PID", "watch what this process starts, such as a CI runner, and end with it",
     option_pid, &options.runner},
    {"job", NULL, "go to the background once attached, until 'credtrace stop'", option_flag,
     &options.job},
    {0},
};

const struct command monitor_command = {
    .name = "monitor",
    .summary = "watch the host, one cgroup subtree or a CI job",
    .description =
        "Watches the processes that are there and all that start later, with the eBPF sensor. "
        "Each container, pod or systemd unit is a sandbox with secrets and a summary of its own, "
        "unless --sandbox, --job or --parent makes one of them all.\n"
        "SIGHUP reloads the rules and reopens --json and --log, with no gap in the watch. Broken "
        "rules leave the old ones in force. SIGTERM ends the watch, with exit status 0.",
    .examples = {{"Watch the host", "sudo credtrace monitor --syslog --metrics 127.0.0.1:9464"},
                 {"Watch a pool of sandboxes",
                  "sudo credtrace monitor --cgroup /sys/fs/cgroup/agents.slice --json alerts.json"},
                 {"As a CI job's first step", "sudo credtrace monitor --job --parent \"$PPID\""}},
    .options = {own_options, daemon_options, watch_options, rule_options, output_options,
                key_options, control_options},
    .run = watch_scope,
};

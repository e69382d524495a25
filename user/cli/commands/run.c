/* The options of `credtrace run`. The work is done in pipeline/run. */
#include "pipeline/run/run.h"
#include "base/log.h"
#include "cli/command.h"

static struct run_options options = {.linger = 10 * SECOND};

static int run_command_line(struct watch_config *config, int count, char **operands)
{
    if (!count)
        return log_error(EINVAL, "run needs a command; see 'credtrace run --help'");
    if (config->pass.count && !config->broker)
        return log_error(EINVAL, "--pass needs --broker: without it, every credential is real");
    options.command = operands;
    return run_watched(config, &options);
}

static const struct option_spec own_options[] = {
    {"user", "NAME", "run COMMAND as this user", option_text, &options.user},
    {"linger", "TIME",
     "how long to watch processes that outlive COMMAND (default 10s); any that are left then make "
     "the verdict inconclusive",
     option_duration, &options.linger},
    {0},
};

const struct command run_command = {
    .name = "run",
    .operands = "-- COMMAND...",
    .summary = "watch one command and all that it starts",
    .description =
        "Runs COMMAND with the streams, terminal and signals that it would have had, and reports "
        "on standard error each credential that leaves. Through sudo, COMMAND gets the caller's "
        "user, groups, environment and PATH.\n"
        "The exit status is COMMAND's own, or 123 when --fail-on is met, 125 when credtrace "
        "fails, 126 when COMMAND cannot be executed and 127 when it is not found.",
    .examples = {{"Watch an install", "sudo credtrace run -- npm install"},
                 {"Keep every credential from an agent, with or without root",
                  "credtrace run --broker --allow api.anthropic.com -- claude"},
                 {"Fail a build on a leak, and keep a trace",
                  "sudo credtrace run --fail-on high --record build.trace.gz -- make"}},
    .options = {own_options, broker_options, watch_options, rule_options, output_options,
                key_options, control_options},
    .wraps_command = true,
    .run = run_command_line,
};

#include "cli/command.h"

#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/help.h"

/* In the order of --help. NAME stands for NAME_command, in commands/NAME.c. */
#define EACH_COMMAND(X) \
    X(run)              \
    X(monitor)          \
    X(broker)           \
    X(lease)            \
    X(revoke)           \
    X(stop)             \
    X(replay)           \
    X(explain)          \
    X(report)           \
    X(audit)            \
    X(rules)            \
    X(fingerprint)      \
    X(doctor)

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,
EACH_COMMAND(DECLARE)
const struct command *const commands[] = {EACH_COMMAND(ADDRESS) NULL};

/*
 * An unknown command is quoted in the error only up to this length. A longer word is unlikely to be
 * a typing mistake, and may be a secret that was pasted in the wrong place.
 */
#define QUOTED_MAX 15

static bool wants_help;

static const char *be_verbose(_unused_ void *target, _unused_ const char *value)
{
    log_set_verbose(true);
    return NULL;
}

const struct option_spec common_options[] = {
    {"verbose", NULL, "say more about what credtrace is doing", be_verbose, NULL},
    {"help", NULL, "show this help", option_flag, &wants_help},
    {0},
};

/* Logs an unknown name, and returns NULL. */
static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; *command; command++) {
        if (text_equal((*command)->name, name))
            return *command;
    }
    log_line(LOG_LEVEL_ERROR, 0, "unknown command '%s'; see 'credtrace --help'",
             strlen(name) <= QUOTED_MAX ? name : "…");
    return NULL;
}

static int run_subcommand(int count, char **args)
{
    const struct command *command = find_command(args[0]);
    if (!command)
        return -EINVAL;

    const struct option_spec *tables[COMMAND_TABLES_MAX + 2] = {common_options};
    memcpy(tables + 1, command->options, sizeof(command->options));
    int first = options_parse(tables, count, args, command->wraps_command);
    _cleanup_(shared_options_free) struct watch_config config = shared_options_take();
    if (first < 0)
        return first;
    if (wants_help) {
        help_print(command);
        return 0;
    }
    if (first < count && !command->operands)
        return log_error(EINVAL, "%s takes only options; see 'credtrace %s --help'", command->name,
                         command->name);
    return command->run(&config, count - first, args + first);
}

/* `credtrace help [--man] [COMMAND]` */
static int show_help(char **args)
{
    bool manual = text_equal(args[0], "--man");
    const struct command *command = args[manual] ? find_command(args[manual]) : NULL;
    if (args[manual] && !command)
        return -EINVAL;
    (manual ? help_print_manual : help_print)(command);
    return 0;
}

static int dispatch(int count, char **args)
{
    if (count < 1)
        return log_error(EINVAL, "no command given; see 'credtrace --help'");
    if (text_equal(args[0], "--verbose")) {
        log_set_verbose(true);
        return dispatch(count - 1, args + 1);
    }
    if (text_equal(args[0], "--version")) {
        puts("credtrace " CREDTRACE_VERSION);
        return 0;
    }
    if (text_equal(args[0], "help") || text_equal(args[0], "--help") || text_equal(args[0], "-h"))
        return show_help(args + 1);
    return run_subcommand(count, args);
}

int command_main(int count, char **args)
{
    int status = dispatch(count - 1, args + 1);
    if (fflush(stdout) || ferror(stdout))
        status = log_errno(errno, "cannot write to standard output");
    return status < 0 ? EXIT_TROUBLE : status;
}

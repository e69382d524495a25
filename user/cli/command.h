/* Subcommands. Each is one file, commands/NAME.c, and one line of the table in command.c. */
#pragma once

#include "cli/shared_options.h"

#define COMMAND_TABLES_MAX 7

struct example {
    const char *purpose;
    const char *line;
};

struct command {
    const char *name;
    const char *operands;    /* for the usage line, or NULL if it takes none */
    const char *summary;     /* one line, in lower case */
    const char *description; /* a newline ends a paragraph */
    struct example examples[4];
    const struct option_spec *options[COMMAND_TABLES_MAX]; /* --help and --verbose are added */
    bool wraps_command;                                    /* options end at the first operand */
    /* operands ends with NULL. Returns the exit status, or -errno once the error is logged. */
    int (*run)(struct watch_config *config, int count, char **operands);
};

extern const struct command *const commands[]; /* ends with NULL */
extern const struct option_spec common_options[];

/* Runs what a command line asks for, and returns the exit status. */
int command_main(int count, char **args);

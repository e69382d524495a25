/* Tells which TLS stacks a command has, and which sensor can read them. */
#pragma once

#include <stdbool.h>

/* Whether each sensor reads all the TLS that was found. Where none was found, neither does. */
struct readable {
    bool ebpf;
    bool preload;
    bool has_known_stack;
};

/* Prints a line for each stack. Returns -errno, once logged, if the command cannot be examined. */
int stacks_report(const char *command, struct readable *readable);

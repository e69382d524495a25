/* Environments as plain arrays, and the library's entry in LD_PRELOAD. */
#pragma once

#include <stddef.h>

#define PRELOAD_VARIABLE "LD_PRELOAD"
/*
 * Set when the library has put back variables that a program removed. The next program must not see
 * them either.
 */
#define HIDDEN_VARIABLE "CREDTRACE_PRELOAD_HIDDEN"

/* How many come before the NULL. strings may be NULL. */
size_t count_strings(char *const *strings);

/* The value of "NAME=value", or NULL if it has another name. */
char *variable_value(const char *entry, const char *name);
/* The last value, which is the one that the loader goes by. environment may be NULL. */
char *variable_get(char *const *environment, const char *name);
void variable_remove(char **environment, const char *name);

/* Where a library stands in a value of LD_PRELOAD, or NULL. list may be NULL. */
char *preload_find(const char *list, const char *library);
/* Takes a library out of LD_PRELOAD, in place, and the variable too if it held nothing else. */
void preload_remove(char **environment, const char *library);

/*
 * AddressSanitizer's runtime refuses to start behind a preloaded library unless an option allows
 * it. It reads its options from the kernel's copy of the environment, so such a program is executed
 * again with the option set.
 *
 * Nothing here may call a string function: the runtime wraps those, and would start at once.
 */
#include <alloca.h>
#include <fcntl.h>

#include "preload/core/variables.h"
#include "preload/library/wrap.h"

#define VARIABLE "ASAN_OPTIONS"
#define OPTION "verify_asan_link_order"

static char *append(char *end, const char *limit, const char *text)
{
    while (*text && end + 1 < limit)
        *end++ = *text++;
    *end = '\0';
    return end;
}

void sanitizer_restart(char **args, char **environment)
{
    const char *options = variable_get(environment, VARIABLE) ?: "";
    if (variable_value(options, OPTION) || !symbol_next("__asan_init"))
        return;

    char entry[PATH_MAX], executable[PATH_MAX];
    const char *limit = entry + sizeof(entry);
    append(append(entry, limit, VARIABLE "=" OPTION "=0:"), limit, options);
    char **changed = alloca((count_strings(environment) + 2) * sizeof(*changed)), **end = changed;
    for (*end++ = entry; *environment; environment++) {
        if (!variable_value(*environment, VARIABLE))
            *end++ = *environment;
    }
    *end = NULL;

    long len = sys(readlinkat, AT_FDCWD, "/proc/self/exe", executable, sizeof(executable) - 1);
    executable[MAX(len, 0)] = '\0';
    sys(execve, executable, args, changed);
}

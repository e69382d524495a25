#include "observe/common/program_start.h"

#include <string.h>

const char *variables_get(const char *text, size_t len, const char *name)
{
    size_t name_len = strlen(name);
    for (const char *at = text; at < text + len; at += strlen(at) + 1) {
        if (!strncmp(at, name, name_len) && at[name_len] == '=')
            return at + name_len + 1;
    }
    return NULL;
}

size_t whole_strings(const char *text, size_t len)
{
    const char *end = len ? memrchr(text, '\0', len) : NULL;
    return end ? (size_t)(end + 1 - text) : 0;
}

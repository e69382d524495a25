/* Looks up the caller's variables, which are a list of "NAME=value". */
#pragma once

#include "base/array.h"
#include "base/text.h"

/* Returns NULL if the variable is unset or empty. Of two with one name, the last counts. */
static inline const char *environment_setting(const struct strings *variables, const char *name)
{
    const char *value = NULL;
    size_t len = strlen(name);
    array_each(variable, variables) {
        if (text_starts_with(*variable, name) && (*variable)[len] == '=')
            value = *variable + len + 1;
    }
    return value && *value ? value : NULL;
}

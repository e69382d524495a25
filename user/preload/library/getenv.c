/*
 * Reports getenv() for each variable that holds a secret, and for the variable that is asked for
 * next. From the names before and after, the analyser can tell a program that picks a secret out
 * from one that goes through its whole environment.
 */
#include "preload/library/wrap.h"

#define VARIABLE_NAME_SIZE 128

PER_THREAD char last_name[VARIABLE_NAME_SIZE];
PER_THREAD bool last_was_watched;

static char *observe_getenv(const char *name, char *value)
{
    if (!watching())
        return value;
    size_t len = strnlen(name, VARIABLE_NAME_SIZE);
    if (len == VARIABLE_NAME_SIZE || !strcmp(name, last_name))
        return value;

    bool watched = value && control_wants(key_of(KEY_VARIABLE, name, len));
    if (watched || last_was_watched) {
        KEEP_ERRNO;
        char text[2 * VARIABLE_NAME_SIZE];
        const char *end = stpcpy(stpcpy(text, name) + 1, last_name) + 1;
        report(&(struct preload_message){.type = MESSAGE_GETENV}, text, end - text);
    }
    memcpy(last_name, name, len + 1);
    last_was_watched = watched;
    return value;
}

WRAP(char *, getenv, const char *name)
{
    return observe_getenv(name, NEXT(getenv)(name));
}

WRAP(char *, secure_getenv, const char *name)
{
    return observe_getenv(name, NEXT(secure_getenv)(name));
}
ALIAS(__secure_getenv, secure_getenv);

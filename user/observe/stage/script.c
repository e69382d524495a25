/* Which script an interpreter runs: rules name npm and pip by that, not by node and python. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/glob.h"
#include "base/text.h"
#include "observe/stage/files.h"
#include "observe/stage/process.h"
#include "system/reach.h"

struct interpreter {
    const char *name;
    const char *inline_options; /* letters that bring in code other than the script's */
    const char *valued_options; /* letters that take the next argument */
};

static const struct interpreter interpreters[] = {
    {"python*", "c", "WX"}, {"pypy*", "c", "WX"},  {"node", "epr", "C"},  {"nodejs", "epr", "C"},
    {"bun", "epr", ""},     {"perl*", "eEM", "I"}, {"ruby*", "er", "IC"}, {"php*", "r", "cd"},
    {"sh", "cs", "o"},      {"dash", "cs", "o"},   {"bash", "cs", "oO"},  {"zsh", "cs", "o"},
};

static const char *const inline_long_options[] = {"--eval*",   "--print*",   "--require*",
                                                  "--import*", "--*loader*", "--preload*"};

static const struct interpreter *find_interpreter(const char *executable)
{
    for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++) {
        if (glob_text(interpreters[i].name, path_basename(executable)))
            return &interpreters[i];
    }
    return NULL;
}

static bool runs_other_code(const struct interpreter *interpreter, const char *option)
{
    if (option[1] != '-')
        return !option[1] || (!strchr(interpreter->valued_options, option[1]) &&
                              strpbrk(option, interpreter->inline_options));
    for (size_t i = 0; i < ARRAY_SIZE(inline_long_options); i++) {
        if (glob_text(inline_long_options[i], option))
            return true;
    }
    return false;
}

/* On a host, root replaces scripts all the time, and root could stop the monitor anyway. */
static bool is_fresh(const struct observer *observer, int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_CTIME | STATX_UID, &status))
        return true;
    return status.stx_ctime.tv_sec * SECOND + status.stx_ctime.tv_nsec > observer->began &&
           (observer->only || status.stx_uid);
}

static char *resolve(const struct actor *actor, const char *directory, const char *arg, bool *fresh)
{
    _cleanup_free_ char *path = path_from(directory, arg);
    _cleanup_close_ int fd = reach_path((pid_t)actor->id.pid, path);
    *fresh |= fd < 0 || is_fresh(actor->observer, fd);
    return (fd < 0 ? NULL : reach_name(fd)) ?: take_ptr(path);
}

char *find_script(const struct actor *actor, const struct program_start *start, bool *fresh)
{
    const struct interpreter *interpreter = find_interpreter(start->executable);
    if (!interpreter || !start->args_len)
        return NULL;

    const char *end = start->args + start->args_len;
    for (const char *arg = start->args, *next; (arg += strlen(arg) + 1) < end;) {
        if (*arg != '-')
            return resolve(actor, start->directory, arg, fresh);
        next = arg + strlen(arg) + 1;
        if (text_starts_with(interpreter->name, "py") && arg[1] == 'm')
            return arg[2] || next < end ? xformat("-m %s", arg[2] ? arg + 2 : next) : NULL;
        if (runs_other_code(interpreter, arg))
            return NULL;
        if (!arg[2] && strchr(interpreter->valued_options, arg[1]) && next < end)
            arg = next;
    }
    return NULL;
}

#include "observe/tasks/script.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/glob.h"
#include "base/slice.h"
#include "base/text.h"
#include "observe/common/paths.h"
#include "system/untrusted.h"

/* The pattern in the rules that the executable's name matches, or NULL. */
static const char *find_interpreter(const struct rules *rules, const char *executable)
{
    array_each(pattern, &rules->lists[LIST_SCRIPT_INTERPRETERS].texts) {
        if (glob_text(*pattern, path_basename(executable)))
            return *pattern;
    }
    return NULL;
}

/* The lists spell an option as the interpreter's pattern and one letter: "python* -c". */
static bool has_option(const struct rules *rules, enum list_id list, const char *interpreter,
                       char letter)
{
    _cleanup_free_ char *entry = xformat("%s -%c", interpreter, letter);
    return list_has(rules, list, slice_of(entry));
}

/* Whether an option brings in code other than the script's, as `node -e` and `python -` do. */
static bool runs_other_code(const struct rules *rules, const char *interpreter, const char *option)
{
    if (option[1] == '-')
        return list_matches(rules, LIST_INTERPRETER_LONG_CODE_OPTIONS, option);
    if (has_option(rules, LIST_INTERPRETER_VALUE_OPTIONS, interpreter, option[1]))
        return false;
    for (const char *letter = option + 1; *letter; letter++) {
        if (has_option(rules, LIST_INTERPRETER_CODE_OPTIONS, interpreter, *letter))
            return true;
    }
    return !option[1];
}

/*
 * On a whole host, a script that root has changed does not count as fresh: root replaces scripts
 * all the time, and could stop the monitor anyway.
 */
static bool is_fresh(const struct observer_shared *shared, int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_CTIME | STATX_UID, &status))
        return true;
    return status.stx_ctime.tv_sec * SECOND + status.stx_ctime.tv_nsec > shared->clock.began &&
           (shared->has_one_sandbox || status.stx_uid);
}

static char *resolve(const struct actor *actor, const char *directory, const char *arg, bool *fresh)
{
    _cleanup_free_ char *path = path_from(directory, arg);
    _cleanup_close_ int fd = untrusted_open_path((pid_t)actor->id.pid, path);
    *fresh |= fd < 0 || is_fresh(actor->shared, fd);
    return (fd < 0 ? NULL : untrusted_resolved_path(fd)) ?: take_ptr(path);
}

char *find_script(const struct actor *actor, const struct program_start *start, bool *fresh)
{
    const struct rules *rules = actor->shared->rules;
    const char *interpreter = find_interpreter(rules, start->executable);
    if (!interpreter || !start->args_len)
        return NULL;

    const char *end = start->args + start->args_len;
    for (const char *arg = start->args, *next; (arg += strlen(arg) + 1) < end;) {
        if (*arg != '-')
            return resolve(actor, start->directory, arg, fresh);
        next = arg + strlen(arg) + 1;
        if (has_option(rules, LIST_INTERPRETER_MODULE_OPTIONS, interpreter, arg[1]))
            return arg[2] || next < end ? xformat("-m %s", arg[2] ? arg + 2 : next) : NULL;
        if (runs_other_code(rules, interpreter, arg))
            return NULL;
        if (!arg[2] && has_option(rules, LIST_INTERPRETER_VALUE_OPTIONS, interpreter, arg[1]) &&
            next < end)
            arg = next;
    }
    return NULL;
}

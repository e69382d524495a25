/* The exec family. Inside libc these call each other directly, so each needs its own wrapper. */
#include <alloca.h>
#include <fcntl.h>
#include <stdarg.h>

#include "preload/core/descriptor.h"
#include "preload/library/launch.h"
#include "preload/library/wrap.h"

struct exec_at {
    int directory;
    const char *path;
    int flags;
};

static int call_exec(const struct exec_request *launch)
{
    const struct exec_at *at = launch->context;
    if (at)
        sys(execveat, at->directory, at->path, launch->args, launch->environment, at->flags);
    else if (launch->search)
        CACHED_NEXT(__typeof__(&execvpe), "execvpe")
    (launch->path, launch->args, launch->environment);
    else CACHED_NEXT(__typeof__(&execve), "execve")(launch->path, launch->args,
                                                    launch->environment);
    return errno;
}

static int execute(struct exec_request launch)
{
    launch.call = call_exec;
    errno = launch_watched(&launch);
    return -1;
}

WRAP(int, execve, const char *path, char *const args[], char *const environment[])
{
    return execute((struct exec_request){.path = path, .args = args, .environment = environment});
}

WRAP(int, execvpe, const char *name, char *const args[], char *const environment[])
{
    return execute((struct exec_request){
        .path = name, .args = args, .environment = environment, .search = true});
}

WRAP(int, execv, const char *path, char *const args[])
{
    return wrap_execve(path, args, environ);
}

WRAP(int, execvp, const char *name, char *const args[])
{
    return wrap_execvpe(name, args, environ);
}

WRAP(int, execveat, int directory, const char *path, char *const args[], char *const environment[],
     int flags)
{
    struct exec_at at = {directory, path, flags};
    char described[FD_LINK_SIZE + PATH_MAX];
    if (path && *path != '/' && directory != AT_FDCWD && strlen(path) < PATH_MAX) {
        proc_path(described, "/proc/self/fd/", directory, *path ? "/" : "");
        stpcpy(strchr(described, '\0'), path);
        path = described;
    }
    return execute((struct exec_request){
        .path = path, .args = args, .environment = environment, .pinned = true, .context = &at});
}

WRAP(int, fexecve, int fd, char *const args[], char *const environment[])
{
    if (fd < 0 || !args || !environment)
        return NEXT(fexecve)(fd, args, environment);
    return wrap_execveat(fd, "", args, environment, AT_EMPTY_PATH);
}

enum list_form {
    LIST_PLAIN,
    LIST_SEARCH,
    LIST_WITH_ENVIRONMENT,
};

static int execute_list(enum list_form form, const char *path, const char *first, va_list rest)
{
    size_t count = 0;
    va_list counting;
    va_copy(counting, rest);
    for (const char *arg = first; arg; arg = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char **args = alloca((count + 1) * sizeof(*args));
    args[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        args[i] = va_arg(rest, char *);
    char **environment = form == LIST_WITH_ENVIRONMENT ? va_arg(rest, char **) : environ;
    return (form == LIST_SEARCH ? wrap_execvpe : wrap_execve)(path, args, environment);
}

#define WRAP_LIST(name, form)                                 \
    WRAP(int, name, const char *path, const char *first, ...) \
    {                                                         \
        va_list rest;                                         \
        va_start(rest, first);                                \
        int result = execute_list(form, path, first, rest);   \
        va_end(rest);                                         \
        return result;                                        \
    }

WRAP_LIST(execl, LIST_PLAIN)
WRAP_LIST(execlp, LIST_SEARCH)
WRAP_LIST(execle, LIST_WITH_ENVIRONMENT)

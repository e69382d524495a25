/*
 * New processes. The parent reports each one, so the child starts with the mark that the parent had
 * then. A child that reports first, or that came from vfork() or clone(), names its parent itself.
 */
#include <stdio.h>

#include "preload/core/descriptor.h"
#include "preload/core/program.h"
#include "preload/core/report_socket.h"
#include "preload/library/launch.h"
#include "preload/library/wrap.h"

struct spawn {
    pid_t child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static pid_t forked(pid_t child)
{
    KEEP_ERRNO;
    if (watching() && child == 0) {
        report_as_child();
        report_socket_reset();
    } else if (watching() && child > 0) {
        report(&(struct preload_message){.type = MESSAGE_FORKED, .value = child}, NULL, 0);
    }
    return child;
}

WRAP(pid_t, fork, void)
{
    return forked(NEXT(fork)());
}

WRAP(pid_t, _Fork, void)
{
    return forked(NEXT(_Fork)());
}

WRAP(pid_t, forkpty, int *terminal, char *name, const void *modes, const void *size)
{
    return forked(NEXT(forkpty)(terminal, name, modes, size));
}

/* Only the child returns from daemon(), so it reports itself. */
WRAP(int, daemon, int keep_directory, int keep_streams)
{
    int result = NEXT(daemon)(keep_directory, keep_streams);
    KEEP_ERRNO;
    if (!result && watching()) {
        report_as_child();
        report(&(struct preload_message){.type = MESSAGE_PRESENT}, NULL, 0);
    }
    return result;
}

static int call_spawn(const struct exec_request *launch)
{
    struct spawn *spawn = launch->context;
    __typeof__(&posix_spawn) next = launch->search
                                        ? CACHED_NEXT(__typeof__(&posix_spawn), "posix_spawnp")
                                        : CACHED_NEXT(__typeof__(&posix_spawn), "posix_spawn");
    return next(&spawn->child, launch->path, spawn->actions, spawn->attributes, launch->args,
                launch->environment);
}

/* File actions can change the directory, and with it what a relative path leads to. */
static void check_relative_spawn(pid_t child)
{
    char link[FD_LINK_SIZE], executable[PATH_MAX];
    enum program_kind kind = program_inspect(proc_path(link, "/proc/", child, "/exe"), executable);
    if (kind != PROGRAM_PLAIN)
        launch_report_unseen(executable, kind);
}

static int spawn_watched(pid_t *child, struct exec_request launch, struct spawn spawn)
{
    KEEP_ERRNO;
    launch.call = call_spawn;
    launch.context = &spawn;
    int err = launch_watched(&launch);
    if (err)
        return err;

    forked(spawn.child);
    if (child)
        *child = spawn.child;
    if (watching() && spawn.actions && *launch.path != '/' &&
        (!launch.search || strchr(launch.path, '/')))
        check_relative_spawn(spawn.child);
    return 0;
}

WRAP(int, posix_spawn, pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
     const posix_spawnattr_t *attributes, char *const args[], char *const environment[])
{
    struct exec_request launch = {.path = path, .args = args, .environment = environment};
    return spawn_watched(child, launch, (struct spawn){0, actions, attributes});
}

WRAP(int, posix_spawnp, pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
     const posix_spawnattr_t *attributes, char *const args[], char *const environment[])
{
    struct exec_request launch = {
        .path = name, .args = args, .environment = environment, .search = true};
    return spawn_watched(child, launch, (struct spawn){0, actions, attributes});
}

WRAP(int, system, const char *command)
{
    char *wrapped = launch_shell_command(command);
    int status = NEXT(system)(wrapped ?: command);
    free(wrapped);
    return status;
}

WRAP(FILE *, popen, const char *command, const char *mode)
{
    char *wrapped = launch_shell_command(command);
    FILE *stream = NEXT(popen)(wrapped ?: command, mode);
    free(wrapped);
    return stream;
}

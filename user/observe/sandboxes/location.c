#include "observe/sandboxes/location.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "system/untrusted.h"

/* A deeper program is not taken for installed: each folder costs a few system calls. */
#define DEPTH_MAX 24

static bool is_within(const char *path, const char *folder)
{
    return folder && *folder && text_starts_with(path, folder) &&
           (path[strlen(folder)] == '/' || !path[strlen(folder)]);
}

/* Shortens a path to its folder. Returns false at the root. */
static bool go_up(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash && *path;
}

/* $HOME is never a project, even if it is a repository of dotfiles: tools are installed there. */
static bool holds_home(const struct actor *actor, const char *folder)
{
    return actor->sandbox->setup.home && is_within(actor->sandbox->setup.home, folder);
}

static bool is_repository(const struct actor *actor, const char *folder)
{
    _cleanup_free_ char *path = xformat("%s/.git", folder);
    _cleanup_close_ int fd = untrusted_open_entry((pid_t)actor->id.pid, path);
    return fd >= 0;
}

static void find_project(const struct actor *actor, const char *directory)
{
    struct observed_sandbox *sandbox = actor->sandbox;
    bool has_project = strlen(directory) > 1 && !holds_home(actor, directory);
    sandbox->setup.project = xstrdup(has_project ? directory : "");
    sandbox->setup.project_is_repository = false;
    if (!has_project)
        return;

    _cleanup_free_ char *folder = xstrdup(directory);
    size_t depth = 0;
    do {
        if (is_repository(actor, folder)) {
            free(sandbox->setup.project);
            sandbox->setup.project = xstrdup(folder);
            sandbox->setup.project_is_repository = true;
        }
    } while (++depth < DEPTH_MAX && go_up(folder) && !holds_home(actor, folder));
}

void location_set_up(const struct actor *actor, const struct program_start *start)
{
    if (actor->sandbox->setup.project)
        return;
    find_project(actor, start->directory);
    const char *end = start->environment + start->environment_len;
    for (const char *at = start->environment; at < end; at += strlen(at) + 1) {
        if (text_starts_with(at, "PATH=") && !actor->sandbox->setup.search_path)
            actor->sandbox->setup.search_path = xformat(":%s:", at + strlen("PATH="));
    }
}

static bool is_on_search_path(const struct actor *actor, const char *path)
{
    _cleanup_free_ char *entry = xformat(":%.*s:", (int)(strrchr(path, '/') - path), path);
    return actor->sandbox->setup.search_path && strstr(actor->sandbox->setup.search_path, entry);
}

struct folder_state {
    bool is_open;   /* anyone can leave a program in it, as in /tmp; or it cannot be looked at */
    bool changed;   /* since the watch began, in any way */
    bool was_moved; /* its last change left its entries alone */
};

static uint64_t nanoseconds(struct statx_timestamp time)
{
    return time.tv_sec * SECOND + time.tv_nsec;
}

static struct folder_state folder_state_of(const struct actor *actor, const char *folder)
{
    struct statx status;
    _cleanup_close_ int fd = untrusted_open_entry((pid_t)actor->id.pid, folder);
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                        STATX_MODE | STATX_CTIME | STATX_MTIME, &status))
        return (struct folder_state){.is_open = true, .changed = true};
    uint64_t ctime = nanoseconds(status.stx_ctime);
    bool changed = ctime > actor->shared->clock.began;
    return (struct folder_state){status.stx_mode & S_IWOTH, changed,
                                 changed && ctime != nanoseconds(status.stx_mtime)};
}

/*
 * Watched code could move a folder of its own to where tools are installed. The files in it would
 * keep their old times, so the folders' times are looked at.
 */
static bool was_moved_into_home(const struct actor *actor, const char *path)
{
    _cleanup_free_ char *folder = xstrdup(path);
    const char *home = actor->sandbox->setup.home;
    for (size_t depth = 0; depth < DEPTH_MAX && go_up(folder); depth++) {
        if (!is_within(folder, home) || text_equal(folder, home))
            break;
        if (folder_state_of(actor, folder).was_moved)
            return true;
    }
    return false;
}

/*
 * Looks at each folder above a program. Moving a folder changes the ctime of both that folder and
 * its new parent, and watched code cannot set a ctime back.
 */
static enum program_location locate_by_folders(const struct actor *actor, const char *path)
{
    _cleanup_free_ char *folder = xstrdup(path);
    bool child_changed = false, is_chosen = is_on_search_path(actor, path);
    for (size_t depth = 0; go_up(folder); depth++) {
        struct folder_state state = folder_state_of(actor, folder);
        if (depth == DEPTH_MAX || (state.is_open && !(depth && is_chosen)) ||
            (child_changed && state.changed))
            return LOCATION_UNKNOWN;
        if (text_equal(folder, actor->sandbox->setup.home))
            break;
        if (is_repository(actor, folder))
            return LOCATION_PROJECT;
        child_changed = state.changed;
    }
    return LOCATION_INSTALLED;
}

/* npm keeps a project's dependencies in node_modules, and installs tools in lib/node_modules. */
static bool is_dependency(const char *path)
{
    const char *modules = strstr(path, "/node_modules/");
    const char *installed = strstr(path, "/lib/node_modules/");
    return modules && (!installed || installed + strlen("/lib") != modules);
}

static enum program_location location_of_file(const struct actor *actor, const char *path)
{
    const struct observed_sandbox *sandbox = actor->sandbox;
    bool in_project = is_within(path, sandbox->setup.project);
    if (program_is_in_install_folder(actor->shared->rules, path)) {
        /* A service may be started in the folder that it is installed in. */
        bool is_own = in_project && sandbox->setup.project_is_repository;
        return is_own || was_moved_into_home(actor, path) ? LOCATION_PROJECT : LOCATION_INSTALLED;
    }
    if (in_project || is_dependency(path))
        return LOCATION_PROJECT;
    return *path == '/' ? locate_by_folders(actor, path) : LOCATION_UNKNOWN;
}

static enum program_location location_of(const struct actor *actor, const char *executable,
                                         const char *script)
{
    enum program_location own = location_of_file(actor, executable);
    if (!script || *script == '-' || own == LOCATION_PROJECT)
        return own;
    enum program_location of_script = location_of_file(actor, script);
    return of_script == LOCATION_INSTALLED ? own : of_script;
}

void location_describe(const struct actor *actor, const char *executable, const char *script,
                       struct exec_fact *exec)
{
    enum program_location location = location_of(actor, executable, script);
    exec->installed = location == LOCATION_INSTALLED;
    exec->in_project = location == LOCATION_PROJECT;
}

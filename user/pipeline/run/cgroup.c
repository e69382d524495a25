#include "pipeline/run/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "enforce/seal.h"
#include "system/cgroup.h"
#include "system/proc.h"

#define PREFIX "credtrace-run-"
/*
 * A run holds a lock on this file of its cgroup, to show other runs that it is alive. The enforcer
 * takes a lock of its own, on another file.
 */
#define LOCK_FILE "cgroup.type"
#define START_SECONDS 60
#define ATTEMPTS_MAX 4
/* How often to move the remaining processes out. They can fork while they are being moved. */
#define MOVE_ROUNDS_MAX 8

/*
 * A lock shows that a run is alive better than a pid would: the kernel drops it however its holder
 * dies, and it works across PID namespaces.
 */
static int take_lock(const char *directory)
{
    _cleanup_free_ char *path = xformat("%s/" LOCK_FILE, directory);
    _cleanup_close_ int lock = open(path, O_RDONLY | O_CLOEXEC);
    /* The last holder may have removed the cgroup since it was opened. */
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) || access(path, F_OK))
        return -errno;
    return take_fd(lock);
}

/* Whether a cgroup is new and its maker is running. The maker may be just about to lock it. */
static bool is_starting(const char *directory, const char *name)
{
    struct stat status;
    pid_t maker = strtol(name + strlen(PREFIX), NULL, 10);
    _cleanup_free_ char *state = proc_status(maker, "State");
    _cleanup_free_ char *program = proc_status(maker, "Name");
    return text_equal(program, "credtrace") && state && *state != 'Z' &&
           !stat(directory, &status) && time(NULL) - status.st_mtime < START_SECONDS;
}

static void sweep_beneath(const char *parent)
{
    DIR *entries = opendir(parent);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        _cleanup_free_ char *directory = xformat("%s/%s", parent, entry->d_name);
        if (!text_starts_with(entry->d_name, PREFIX) || is_starting(directory, entry->d_name))
            continue;
        _cleanup_close_ int lock = take_lock(directory);
        if (lock >= 0)
            cgroup_remove(directory);
    }
    closedir(entries);
}

/* Sweeps both places where a run makes its cgroup. An enforcing run uses the confining ancestor. */
void run_cgroups_sweep(void)
{
    _cleanup_free_ char *own = cgroup_own_directory();
    if (!own)
        return;
    _cleanup_free_ char *ancestor = cgroup_confining_ancestor(own);
    sweep_beneath(own);
    if (!text_equal(ancestor, own))
        sweep_beneath(ancestor);
}

/*
 * A run in another PID namespace cannot see that this one is starting, and may remove the cgroup
 * before it is locked. So there are several attempts.
 */
void run_cgroup_make(struct run_cgroup *cgroup, bool enforced)
{
    int err = 0;
    for (int i = 0; i < ATTEMPTS_MAX; i++) {
        _cleanup_free_ char *name = xformat(PREFIX "%d-%08x", getpid(), randombytes_random());
        _cleanup_free_ char *directory = NULL;
        err = cgroup_make(&directory, name, enforced);
        if (err)
            break;
        int lock = take_lock(directory);
        if (lock >= 0) {
            *cgroup = (struct run_cgroup){take_ptr(directory), lock, enforced};
            return;
        }
        err = lock;
        cgroup_remove(directory);
    }
    log_line(LOG_LEVEL_DEBUG, -err, "cannot make a cgroup for the command");
}

static void move_to(pid_t pid, void *directory)
{
    cgroup_enter(directory, pid);
}

void run_cgroup_remove(struct run_cgroup *cgroup)
{
    _cleanup_free_ char *directory = take_ptr(cgroup->directory);
    if (!directory)
        return;
    _cleanup_close_ int lock _unused_ = cgroup->lock;
    if (cgroup_is_populated(directory) && (cgroup->enforced || seal_is_on(directory))) {
        log_note("the processes that are left stay in %s, with no network", directory);
        return;
    }
    _cleanup_free_ char *own = cgroup_own_directory();
    for (int i = 0; own && cgroup_remove(directory) == -EBUSY && i < MOVE_ROUNDS_MAX; i++)
        cgroup_each_process(directory, move_to, own);
}

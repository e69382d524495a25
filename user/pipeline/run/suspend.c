#include "pipeline/run/suspend.h"

#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/inode.h"
#include "system/cgroup.h"
#include "system/proc.h"

#define INTERVAL (200 * MILLISECOND)
/*
 * How long after the terminal was last raw to keep looking. A full-screen program restores the
 * terminal's modes just before it stops itself.
 */
#define AFTER_RAW (3 * SECOND)

struct stopped_search {
    pid_t job;
    bool found;
};

/* Whether a process has the same standard input as its job. If not, it was not stopped by ^Z. */
static bool reads_terminal(pid_t pid, pid_t job)
{
    struct stat own, first;
    _cleanup_free_ char *path = xformat("/proc/%d/fd/0", pid);
    _cleanup_free_ char *first_path = xformat("/proc/%d/fd/0", job);
    return !stat(path, &own) && !stat(first_path, &first) && is_same_inode(&own, &first);
}

static bool is_stopped(pid_t pid)
{
    _cleanup_free_ char *state = proc_status(pid, "State");
    return state && *state == 'T';
}

static void check_process(pid_t pid, void *context)
{
    struct stopped_search *search = context;
    search->found |= pid != search->job && getpgid(pid) == search->job && is_stopped(pid) &&
                     reads_terminal(pid, search->job);
}

void suspend_watch_step(struct suspend_watch *watch, int master, pid_t leader, const char *cgroup)
{
    struct termios modes;
    uint64_t now = clock_read(CLOCK_MONOTONIC);
    if (!tcgetattr(master, &modes) && !(modes.c_lflag & ICANON))
        watch->raw_at = now;
    if (!cgroup || now < watch->due || now - watch->raw_at > AFTER_RAW)
        return;
    watch->due = now + INTERVAL;

    /* Any other job belongs to a shell that the command started, and is that shell's to handle. */
    struct stopped_search search = {.job = tcgetpgrp(master)};
    if (search.job <= 0 || proc_parent(search.job) != leader)
        return;
    /* The whole job has stopped already, or is about to be continued. */
    if (is_stopped(search.job))
        return;
    cgroup_each_process(cgroup, check_process, &search);
    if (search.found)
        kill(-search.job, SIGSTOP);
}

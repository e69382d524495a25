/*
 * Stands in for the command of `run` towards the shell that started it: signals, job control and
 * the exit status pass through. Both share a process group, so the terminal reaches both, unless
 * the command has a stand-in for it.
 */
#pragma once

#include "base/array.h"
#include "pipeline/supervisor/signals.h"

struct child {
    pid_t pid;
    struct strings earlier_children; /* of credtrace, as from `2> >(tee log)` */
    bool ended;
    int status;         /* as wait() gives it */
    bool survivors;     /* it, or something that it started, is alive */
    bool asked_to_stop; /* credtrace got SIGTSTP too */
    int stopped;        /* by this signal, and credtrace is yet to follow */
    bool has_leader;    /* pid is that of its session's leader: see leader.h */
    bool abandoned;     /* it has ended, and a signal says not to wait for the rest */
};

void child_handle_signal(struct child *child, const struct signalfd_siginfo *signal);
/* Stops credtrace as the child has stopped, and returns once it is continued. */
void child_follow_stop(struct child *child);
/* Continues a command that has a session of its own, which the shell cannot reach. */
void child_continue(const struct child *child);

/* Both take a status as wait() gives it. */
int shell_status(int status);
/* If a signal killed the command, the same one kills this process. */
void die_by_same_signal(int status);

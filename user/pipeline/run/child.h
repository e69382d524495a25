/*
 * Makes the supervisor behave like the command of `run` towards the shell that started it: signals,
 * job control and the exit status pass through. The two share a process group, so the terminal
 * signals both, unless --enforce has given the command a pseudo-terminal.
 */
#pragma once

#include "base/array.h"
#include "broker/sandbox/sandbox.h"
#include "pipeline/supervisor/signals.h"

struct child {
    pid_t pid;
    struct strings earlier_children; /* pids from before the command, as from `2> >(tee log)` */
    struct broker_sandbox *sandbox;  /* that the command is in, or NULL */
    bool ended;
    int status;         /* as wait() gives it */
    bool survivors;     /* the command, or something that it started, is alive */
    bool asked_to_stop; /* the supervisor got SIGTSTP too */
    int stopped;        /* the signal that stopped the command, until the supervisor stops too */
    bool has_leader;    /* pid is not the command but its session's leader: see leader.h */
    bool abandoned;     /* after the command's end, a signal said not to wait for survivors */
};

void child_handle_signal(struct child *child, const struct signalfd_siginfo *signal);
/* Stops the supervisor as the command has stopped, and returns once it is continued. */
void child_follow_stop(struct child *child);
/* Continues a command that has a session of its own, which the shell cannot reach. */
void child_continue(const struct child *child);

/*
 * A shell gives the terminal back to the process group that started it, but from a PID namespace it
 * cannot name that group. Call this once the sandbox has ended.
 */
void child_take_back_terminal(void);

/* Turns a status from wait() into the exit status that a shell would show. */
int shell_status(int status);
/* Takes a status from wait(). If a signal killed the command, the same one kills this process. */
void die_by_same_signal(int status);

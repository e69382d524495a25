/*
 * A worker is one of credtrace's unprivileged processes, as the process that started it sees it.
 * It holds the only other end of a socket, so that socket also tells when the worker has ended.
 */
#pragma once

#include <sys/types.h>

#include "privsep/confine.h"

/* The descriptor on which an executed worker finds its socket. Others that it was given follow. */
#define WORKER_SOCKET 3

struct worker {
    const char *name; /* as ps shows it */
    pid_t pid;        /* or 0 if it is not running */
    int socket;       /* or -1 */
    uint64_t started; /* CLOCK_MONOTONIC */
    int status;       /* as wait() gives it, once it has ended */
    bool reaped;
    bool stays_in_group; /* once executed, it still gets the signals of this process group */
};

#define WORKER_NAMED(title) ((struct worker){.name = (title), .socket = -1})

/* Like fork(), but in the child the worker's socket is its own end. Errors are logged. */
pid_t worker_fork(struct worker *worker);
/*
 * Runs this program anew under the worker's name, so that it has nothing of its parent's memory,
 * environment or files, except for these descriptors. Errors are logged.
 */
int worker_execute(struct worker *worker, const fd_list *given);
/* The worker is exiting, and has left its socket and its job to a sibling that it made. */
void worker_hand_over(struct worker *worker, pid_t successor);
/* For main(): whether this process is the worker of that name. */
bool worker_is_running_as(const char *name);
/* In an executed worker: confines it, and tells its parent. It exits if that fails. */
void worker_begin(enum confinement confinement, const char *name);
/* In the parent: waits for that. Errors are logged. */
int worker_await_begin(const struct worker *worker);

/* Returns once it has stopped. */
void worker_pause(const struct worker *worker);
/* Does nothing if the worker is not running. */
void worker_signal(const struct worker *worker, int number);
/* Ends the worker if it has not ended, and waits for it. */
void worker_stop(struct worker *worker);
/* How it ended, such as "credtrace-elf was killed by signal 9"; to free. */
char *worker_describe_end(const struct worker *worker);
/* A worker that keeps dying is started again once a second, and no oftener. */
bool worker_may_restart(const struct worker *worker);

/* For code that waits for any child. Returns whether the pid is a worker's, and notes its end. */
bool workers_claim(pid_t pid, int status);
bool workers_include(pid_t pid);

/* A sensor must tell workers from the processes that it watches. forking means that one is about to
 * start. */
typedef void workers_listener(const pid_t *pids, size_t count, bool forking, void *context);
/* The listener is called now, and at each change. NULL is none. */
void workers_listen(workers_listener *listener, void *context);

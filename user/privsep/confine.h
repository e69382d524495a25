/*
 * Takes from a process all that it inherited and has no use for: its user, its capabilities, its
 * descriptors and most system calls. Each step is checked. Errors are logged.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/array.h"

typedef ARRAY(int) fd_list;

/* Which system calls a process keeps. syscalls.c has the lists. */
enum confinement {
    CONFINE_ANALYSER,
    CONFINE_INSPECTOR,
    CONFINE_OUTPUT_HELPER,
    CONFINE_PROXY,
};

/* Blocks every signal but those of a fault, such as SIGSEGV, and returns that set. */
sigset_t block_signals(void);
/* Lifts a limit, such as RLIMIT_NOFILE, as far as this process may. */
void raise_limit(int resource);
/* Closes every descriptor but the standard streams and those in the list. */
void confine_descriptors(const fd_list *kept);
/* The process must have one thread. Afterwards it takes no signal but SIGKILL and SIGSTOP. */
int confine_process(enum confinement confinement, const char *name);

/* Lets the supervisor's main loop read signals from a descriptor, in place of handlers. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "base/memory.h"

/*
 * Blocks every signal but faults such as SIGSEGV, and returns a signalfd for them, or -errno. Call
 * it before any thread starts.
 */
int signals_take(void);
/* Returns false once none is waiting. */
bool signals_next(int fd, struct signalfd_siginfo *signal);
/* Reads all the signals that are waiting, and returns the set of them. */
sigset_t signals_collect(int fd);
bool signal_asks_to_end(int number);
/*
 * Raises a signal with its default action. If that stops the process, the call returns once the
 * process is continued.
 */
void signal_raise_default(int number);

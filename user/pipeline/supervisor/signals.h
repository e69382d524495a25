/* Signals, read from a descriptor by the main loop. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "base/memory.h"

/* Blocks all but faults. Call it before any thread starts. Returns the descriptor, or -errno. */
int signals_take(void);
/* Returns false once none is waiting. */
bool signals_next(int fd, struct signalfd_siginfo *signal);
/* Takes all that are waiting. */
sigset_t signals_collect(int fd);
bool signal_asks_to_end(int number);
/* Lets a signal do to this process what it does by default. Returns if that is to stop, or less. */
void signal_raise_default(int number);

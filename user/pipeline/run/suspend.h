/*
 * Completes a ^Z that stopped only part of a job. A full-screen program reads ^Z as a key, and
 * suspends itself. If a launcher started it, as npm's packages do, the launcher goes on waiting and
 * the terminal hangs. When the command has a pseudo-terminal, the supervisor notices that, and
 * stops the rest of the job.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct suspend_watch {
    uint64_t raw_at; /* CLOCK_MONOTONIC: when the terminal was last in non-canonical mode */
    uint64_t due;
};

/* Call it often. master is the pseudo-terminal's, and leader is the process of leader.h. */
void suspend_watch_step(struct suspend_watch *watch, int master, pid_t leader, const char *cgroup);

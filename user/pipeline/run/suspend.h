/*
 * A full-screen program reads ^Z as a key, and suspends itself. If it stops only its own process
 * and a launcher started it, as npm's packages do, the launcher goes on waiting and the terminal
 * hangs. On a stand-in terminal credtrace notices that, and stops the rest of the job.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct suspend_watch {
    uint64_t raw_at; /* CLOCK_MONOTONIC: when the terminal last passed keys on one by one */
    uint64_t due;
};

/* Call it often. master is the stand-in's, and leader the process that leads its session. */
void suspend_watch_step(struct suspend_watch *watch, int master, pid_t leader, const char *cgroup);

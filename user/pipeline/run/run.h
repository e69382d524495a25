/* The supervisor's part of `credtrace run`: starts one command under a watch, and waits for it. */
#pragma once

#include "pipeline/common/config.h"

struct run_options {
    char **command;   /* ends with NULL */
    const char *user; /* to run it as, or NULL */
    uint64_t linger;  /* nanoseconds to wait for processes that outlive it */
};

/*
 * Returns the exit status, or -errno once the error is logged. If a signal killed the command, and
 * nothing else decides the status, the same signal kills this process.
 */
int run_watched(const struct watch_config *config, const struct run_options *options);

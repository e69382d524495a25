/*
 * Runs DNS lookups in a confined child process, because code that talks to the network should have
 * no privilege, and can hang. The child is a plain fork, so start it before any secret is read and
 * any sensor is attached.
 */
#pragma once

#include <sys/types.h>

#include "base/memory.h"

struct resolver {
    pid_t pid;
    int answers;
    uint64_t deadline; /* 2 s after its start */
};

/* Runs in the child, and writes answers of at most PIPE_BUF bytes each. */
typedef void resolver_work(const void *context, int answers);

/* Returns false, and leaves nothing to stop, if there is no child. */
bool resolver_start(struct resolver *resolver, resolver_work *work, const void *context);
/* Returns false if the child has ended or the deadline has passed. */
bool resolver_read(const struct resolver *resolver, void *answer, size_t size);
void resolver_stop(struct resolver *resolver);

/* What the enforcer's files share. */
#pragma once

#include "enforce/enforcer.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

struct enforcer {
    struct ebpf *ebpf;

    /* In the supervisor. */
    int lock; /* held while enforcing on the cgroup */
    bool started;
    uint64_t undestroyed; /* sockets that were cut, and may still hold what they would send */

    /* In the analyser. */
    const struct hosts *allowed, *internal;
    struct strings search_domains; /* in the order of their rows in the kernel's table of names */
};

/* verdicts.c: makes the enforcer hear of sockets that wait for a push, and offers its services. */
void verdicts_init(struct enforcer *enforcer);

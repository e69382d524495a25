/* The enforcer's state, which enforcer.c, allowlist.c and verdicts.c share. */
#pragma once

#include "enforce/enforcer.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

struct enforcer {
    struct ebpf *ebpf;

    /* In the supervisor. */
    int lock; /* held while enforcing on the cgroup */
    bool started;
    uint64_t undestroyed; /* cut sockets that could not be destroyed, and may hold a secret */

    /* In the analyser. */
    const struct hosts *allowed, *internal;
    struct strings search_domains; /* in the order of their rows in the kernel's table of names */
};

/* Offers the services in verdicts.c, and has the sensor pass on each struct push to them. */
void verdicts_init(struct enforcer *enforcer);

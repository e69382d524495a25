/* The enforcer's state, which enforcer.c, allowlist.c and verdicts.c share. */
#pragma once

#include "enforce/enforcer.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

/* One entry of the allowlist. See include/policy.h for lists. */
struct allowed_host {
    const struct host_pattern *pattern;
    u32 list;
};

struct enforcer {
    struct ebpf *ebpf;

    /* In the supervisor. */
    int lock; /* held while enforcing on the cgroup */
    bool started;
    fd_list links;        /* of a dry run's programs */
    uint64_t undestroyed; /* cut sockets that could not be destroyed, and may hold a secret */

    /* In the analyser. */
    const struct rules *rules;
    const struct hosts *internal;
    ARRAY(struct allowed_host) allowed;
    struct strings search_domains; /* in the order of their rows in the kernel's table of names */
};

/* Offers the services in verdicts.c, and has the sensor pass on each struct push to them. */
void verdicts_init(struct enforcer *enforcer);

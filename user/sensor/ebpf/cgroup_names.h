/*
 * Finds a cgroup's path by its id, even after the cgroup has been removed. bpf/hooks/cgroup.bpf.c
 * keeps the names for that.
 */
#pragma once

#include "sensor/ebpf/ebpf.h"

/*
 * Call it before the programs are loaded. It turns those hooks off for SCOPE_CHILDREN, which is one
 * sandbox and needs no names.
 */
void cgroup_names_configure(struct ebpf *ebpf);
/* The sensor's cgroup_path(). */
char *ebpf_cgroup_path(struct sensor *sensor, uint64_t id);

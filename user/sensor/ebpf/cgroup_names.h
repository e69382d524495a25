/* The paths of cgroups that have been removed, from what bpf/hooks/cgroup.bpf.c keeps. */
#pragma once

#include "sensor/ebpf/ebpf.h"

/* Before the programs are loaded. A watch that is one sandbox needs no names. */
void cgroup_names_configure(struct ebpf *ebpf);
/* The sensor's cgroup_path(). */
char *ebpf_cgroup_path(struct sensor *sensor, uint64_t id);

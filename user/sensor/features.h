/* Whether this process can use a feature of the kernel, found out by trying. Nothing here logs. */
#pragma once

#include <stdbool.h>

bool probe_bpf(void);
bool probe_btf(void);
/* The ring buffer, task storage and bpf_loop(). */
bool probe_bpf_features(void);
bool probe_cgroup_programs(void);
bool probe_uprobes(void);

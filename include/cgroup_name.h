/* What the eBPF sensor remembers of a cgroup, so that it can be named after it has been removed. */
#pragma once

#include "types.h"

struct cgroup_name {
    u64 parent; /* its id */
    char name[256];
};

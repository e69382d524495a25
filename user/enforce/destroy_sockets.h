/* Destroys other processes' sockets, with what they were yet to send. Nothing here logs. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"

/* A TCP socket in the network namespace with this inode, which is credtrace's or the process's. */
int sockets_destroy_one(pid_t pid, uint32_t netns, uint64_t cookie);
/* Every socket that was made in a cgroup or beneath it. Returns how many, or -errno. */
int sockets_destroy_cgroup(const char *directory);

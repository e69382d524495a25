/* Destroys other processes' sockets, with what they were yet to send. Nothing here logs. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"

/*
 * Destroys the TCP socket with this cookie. netns is the inode of its network namespace, which must
 * be the caller's or that of process pid.
 */
int sockets_destroy_one(pid_t pid, uint32_t netns, uint64_t cookie);
/* Destroys the TCP and UDP sockets made in a cgroup or beneath it. Returns how many, or -errno. */
int sockets_destroy_cgroup(const char *directory);

/* Makes the sandbox's namespaces, and maps its ids. Nothing here logs. */
#pragma once

#include "broker/sandbox/protocol.h"

/*
 * Like fork(), but the child is a sibling, and is process 1 of new user, mount, PID and IPC
 * namespaces. It returns in the child once that has its ids and the sandbox's /proc.
 * *err tells both processes whether all went well.
 */
pid_t namespaces_fork(int *err);
/* In that child: makes the inner user namespace. Returns a descriptor for it, or -errno. */
int namespaces_make_inner(void);
/* In that child: returns a descriptor for one of its own namespaces, or -errno. */
int namespaces_open(enum sandbox_namespace which);

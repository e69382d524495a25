/* What /proc says about a process. The analyser may call these too. Nothing here logs. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "base/buffer.h"

/*
 * Appends the contents of "stat", "status", "cmdline", "environ" or "cgroup". Returns -EFBIG if
 * they exceed the limit.
 */
int proc_read(pid_t pid, const char *file, struct buffer *out, size_t limit);
/* Where a link such as "exe", "cwd" or "ns/uts" leads, to free, or NULL. */
char *proc_link(pid_t pid, const char *name);
/* A field of /proc/PID/status such as "Groups", to free, or NULL. A thread's id will do as pid. */
char *proc_status(pid_t pid, const char *field);
/* Appends the NUL-separated strings of a file such as "environ" or "cmdline". */
int proc_strings(pid_t pid, const char *file, struct strings *out);

struct proc_stat {
    pid_t parent;
    uint64_t start; /* in clock ticks since the boot */
};

/* Returns false, and leaves out alone, if the process is gone. */
bool proc_stat(pid_t pid, struct proc_stat *out);
bool proc_effective_uid(pid_t pid, uid_t *uid);
/* Returns 0 for a process that is gone. */
pid_t proc_parent(pid_t pid);
bool proc_descends_from(pid_t pid, pid_t ancestor);

/* Whether this process is in the first PID namespace, and so sees every process of the machine. */
bool proc_shows_host(void);

/* Both append pids as text: of every process, or of the calling thread's children. */
void proc_list(struct strings *out);
void proc_own_children(struct strings *out);

void proc_offer_services(void);

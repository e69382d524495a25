/*
 * Opens files that watched code controls. It may have put a FIFO, a symbolic link or a stalled
 * mount where a file was, so nothing here waits, and nothing is opened but the file that was meant.
 * The analyser may call these too: the supervisor then opens the file, and never reads it.
 */
#pragma once

#include <sys/types.h>

#include "base/memory.h"

/*
 * Resolves an absolute path under a process's root directory. Returns an O_PATH descriptor if it
 * leads to a regular file, or -errno. If the process is gone, the root of its heir (see below) is
 * used. Without an heir, the result is -ESRCH.
 */
int untrusted_open_path(pid_t pid, const char *path);
/* The same for a folder, or a file of any type. */
int untrusted_open_entry(pid_t pid, const char *path);
/* The same for a path of the host's that only root controls, even if credtrace is in a container.
 */
int untrusted_open_host_entry(const char *path);
/* Opens for reading the regular file behind such an O_PATH descriptor. */
int untrusted_reopen(int path_fd);
/* The same, but in the calling thread and with its present rights, not through the supervisor. */
int untrusted_reopen_here(int path_fd);
/* The path that a descriptor was resolved to (to free), or NULL. */
char *untrusted_resolved_path(int fd);

/*
 * A descriptor for reading one particular regular file, which is_wanted() recognises; or -errno.
 * It is looked for at the process's path for it, and then among the files that the process has
 * open.
 */
int untrusted_open_known(pid_t pid, const char *path,
                         bool (*is_wanted)(int fd, const void *context), const void *context);

/*
 * Returns the heir of a process that has exited, or 0. The heir is another process that had the
 * same root directory, so that paths can still be resolved as the first one saw them.
 */
typedef pid_t heir_finder(pid_t pid, void *context);
/*
 * The eBPF sensor sets the finder. Without one, credtrace's own root is used for exited processes.
 */
void untrusted_set_heir_finder(heir_finder *find, void *context);

void untrusted_offer_services(void);

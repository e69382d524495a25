/*
 * Opens files that watched code controls. It may have put a FIFO, a symbolic link or a stalled
 * mount where a file was, so nothing here waits, and nothing is opened but the file that was meant.
 * The analyser may call these too: the supervisor then opens the file, and never reads it.
 */
#pragma once

#include <sys/types.h>

#include "base/array.h"

/*
 * An O_PATH descriptor for the regular file that an absolute path leads a process to, or -errno.
 * If the process is gone, the path starts at the root of an heir. Without one the result is -ESRCH.
 */
int untrusted_open_path(pid_t pid, const char *path);
/* The same for a folder, or a file of any type. */
int untrusted_open_entry(pid_t pid, const char *path);
/* From such a descriptor of a regular file to one for reading. */
int untrusted_reopen(int path_fd);
/* The same, with the rights that this thread has now. */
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

/* An heir is a process that had the same root directory as this one when it exited. 0 is none. */
typedef pid_t heir_finder(pid_t pid, void *context);
/* For the sensor. While the finder is NULL, credtrace itself is every process's heir. */
void untrusted_set_heir_finder(heir_finder *find, void *context);

void untrusted_offer_services(void);

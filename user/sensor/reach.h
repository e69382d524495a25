/*
 * Opens files that watched code controls. It may have put a FIFO, a symbolic link or a stalled
 * mount where a file was, so nothing here waits, and nothing is opened but the file that was meant.
 */
#pragma once

#include "sensor/sensor.h"

/* A descriptor for reading the regular file with this id, at a process's path for it; or -errno. */
int reach_file(struct sensor *sensor, pid_t pid, const char *path, const struct channel_id *id);

/*
 * An O_PATH descriptor for the regular file that an absolute path leads a process to, or -errno.
 * For a process that is gone, it takes the root of an heir, and returns -ESRCH if there is none.
 */
int reach_path(pid_t pid, const char *path);
/* The same for a folder, or a file of any type. */
int reach_entry(pid_t pid, const char *path);

/* Returns a process that had the same root directory as this one when it exited, or 0. */
typedef pid_t reach_heir_finder(pid_t pid, void *context);
/* For the sensor. While the finder is NULL, credtrace itself is every process's heir. */
void reach_follow_heirs(reach_heir_finder *find, void *context);

/* From such a descriptor to one for reading. */
int reach_reopen(int path_fd);
/* The path that a descriptor was resolved to (to free), or NULL. */
char *reach_name(int fd);

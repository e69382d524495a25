/* Finds every name by which a file can be reached. Paths are absolute. Nothing here logs. */
#pragma once

#include "system/mount_table.h"

/*
 * Follows a path as the kernel would, and appends the real path of each folder, symbolic link and
 * file on the way, whether or not it exists. Returns the real path of the last, to free.
 */
char *names_walk(const char *path, struct strings *steps);
/* Appends the file's real path, and its path in each other mount that shows it. */
void names_in_mounts(const mount_table *mounts, const char *path, struct strings *names);
/*
 * Appends the same for each of the file's other hard links. Returns -E2BIG if the filesystem is too
 * large to find them all.
 */
int names_of_links(const mount_table *mounts, const char *path, struct strings *names);

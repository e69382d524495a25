/* The few operations on mounts and paths that the sandbox is built from. Nothing here logs. */
#pragma once

#include <sys/mount.h>
#include <sys/stat.h>

#include "base/array.h"

/*
 * Returns a detached copy of what is at a path, with the mounts below it, or -errno. A path here is
 * relative to a descriptor, and "" is the descriptor's own file.
 */
int mount_copy(int from, const char *path);
/* Attaches such a copy. A symbolic link at the path is covered, not followed. */
int mount_attach(int copy, int to, const char *path);
int mount_bind(int from, const char *source, int to, const char *target);
/* Mounts a new tmpfs. Returns a descriptor for its root, or -errno. */
int mount_tmpfs(const char *path, const char *options);
/* Sets MOUNT_ATTR_ flags on the mount at a path, and on all below it. */
int mount_restrict(const char *path, uint64_t flags);
/* Covers a folder with an empty one, and anything else with a file that cannot be opened. */
int mount_hide(int from, const char *path);

/* Makes an empty folder or file, of the type that suits a copy, and attaches the copy there. */
int mount_attach_new(int copy, const char *path);
/* Makes a folder, and those above it. */
int make_folders(const char *path, mode_t mode);
/* Writes a whole file, which must be new. */
int make_file(int folder, const char *name, const void *data, size_t len, mode_t mode);

/* All before the last slash, or "/"; to free. */
char *path_folder(const char *path);

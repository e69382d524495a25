/*
 * The cgroup v2 tree. A cgroup has a path, as /proc/PID/cgroup spells it, a directory under the
 * mount, and an id, which is how the kernel's events name it. Strings returned are to be freed.
 * Nothing here logs: whether a failure matters is for the caller to say.
 */
#pragma once

#include <sys/types.h>

#include "base/memory.h"

/* Where the tree is mounted, alone or beside v1, or NULL. Not to be freed. */
const char *cgroup_mount(void);

/* Makes paths read as that process reads them. Call it before any other function here. */
int cgroup_join_namespace_of(pid_t pid);

/* Each returns NULL if there is no such cgroup, or the mount does not show it. */
char *cgroup_path_of_process(pid_t pid); /* 0 is this process */
char *cgroup_path_of_directory(const char *directory);
char *cgroup_directory(const char *path);
char *cgroup_own_directory(void);

/* Returns -ENOTDIR for anything but a cgroup v2 directory. */
int cgroup_id(const char *directory, uint64_t *id);

/*
 * The deepest cgroup, from the root down to this one, such that only root can move processes in it
 * and in all above it. An unprivileged process cannot leave a cgroup that root makes there.
 */
char *cgroup_confining_ancestor(const char *directory);
/* Makes a cgroup beneath the caller's own, or with confining beneath its confining ancestor. */
int cgroup_make(char **directory, const char *name, bool confining);
/* Moves a process, or with 0 the caller. Safe between fork and exec. */
int cgroup_enter(const char *directory, pid_t pid);
/* Whether any process lives in it or beneath it. */
bool cgroup_is_populated(const char *directory);
/* Calls the handler for every process in it or beneath it. */
void cgroup_each_process(const char *directory, void (*handler)(pid_t pid, void *context),
                         void *context);
/* Removes it with all that is beneath it. Returns -EBUSY while it is populated. */
int cgroup_remove(const char *directory);

/* The analyser may call the next three, which are services of the supervisor, but none above. */
char *cgroup_path_of_id(uint64_t id);
uint64_t cgroup_id_of_process(pid_t pid); /* or 0 */
bool cgroup_path_is_populated(const char *path);

void cgroup_offer_services(void);

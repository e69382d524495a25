/*
 * Finds and opens files with one user's rights and no more. It is for the time before watched code
 * runs: unlike untrusted.h, it follows every link and waits for a slow filesystem.
 */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "base/slice.h"

struct user_ids {
    uid_t uid;
    gid_t gid;
};

/* Appends the paths that fit each of some glob(3) patterns, in their order. */
void user_files_find(struct user_ids user, const struct strings *patterns, struct strings *paths);
/* A descriptor for reading a regular file, or -errno. */
int user_files_open(struct user_ids user, const char *path);
/* The path without symbolic links, to free. NULL if nothing is there. */
char *user_files_resolve(struct user_ids user, const char *path);
/*
 * Appends the paths of the files below a folder, the nearest first. It enters no other filesystem,
 * symbolic link or folder of installed packages. Returns false if it stopped at the limit.
 */
bool user_files_walk(struct user_ids user, const char *folder, size_t limit, struct strings *paths);

void user_files_offer_services(void);
/* In the supervisor: another user's files are reached with these groups too. It borrows them. */
void user_files_use_groups(const gid_t *groups, size_t count);

/* Names the only files that may be updated. Only the first call counts, before watched code runs.
 */
void user_files_allow_updates(struct user_ids user, const struct strings *paths);
/* A number that changes when an open file does. */
uint64_t user_files_version(int fd);
/*
 * Gives a file a new text in place, with one write. A rename would detach any mount that covers the
 * file. Returns -EAGAIN if the file is no longer of that version.
 */
int user_files_update(const char *path, uint64_t version, struct slice text);
/* Offer these only to an analyser that will call user_files_allow_updates(). */
void user_files_offer_updates(void);

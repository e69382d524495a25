/*
 * Finds and opens files with one user's rights and no more. It is for the time before watched code
 * runs: unlike untrusted.h, it follows every link and waits for a slow filesystem.
 */
#pragma once

#include <sys/types.h>

#include "base/array.h"

struct user_ids {
    uid_t uid;
    gid_t gid;
};

/* Appends the paths that fit each of some glob(3) patterns, in their order. */
void user_files_find(struct user_ids user, const struct strings *patterns, struct strings *paths);
/* A descriptor for reading a regular file, or -errno. */
int user_files_open(struct user_ids user, const char *path);

void user_files_offer_services(void);

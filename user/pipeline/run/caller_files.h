/*
 * Under sudo, the trace, JSON and log are root's while the watch lasts, so that watched code cannot
 * rewrite them, and the caller's afterwards, who can then replay them without privilege.
 */
#pragma once

#include "pipeline/common/caller.h"
#include "pipeline/common/config.h"

#define CALLER_FILES_MAX 4

/* A zeroed one hands nothing over. */
struct caller_files {
    uid_t uid;
    gid_t gid;
    const char *paths[CALLER_FILES_MAX]; /* of the files that are yet to be made */
    ARRAY(int) held;
};

/* Before the outputs are opened. */
void caller_files_plan(struct caller_files *caller_files, const struct watch_config *config,
                       const struct caller *caller);
/* Once they are, and before watched code could put other files in their place. */
void caller_files_hold(struct caller_files *caller_files);
void caller_files_give_back(struct caller_files *caller_files);

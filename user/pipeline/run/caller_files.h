/*
 * Manages who owns the output files of a run under sudo. They belong to root while the watch lasts,
 * so that watched code cannot rewrite them. Afterwards they go to the caller, who can then use them
 * without privilege.
 */
#pragma once

#include "pipeline/common/caller.h"
#include "pipeline/common/config.h"

/* If this is zeroed, no file changes its owner. */
struct caller_files {
    uid_t uid;
    gid_t gid;
    const char *paths[OUTPUT_FILES_MAX]; /* of the files that are yet to be made */
    ARRAY(int) held;
};

/* Call it before the outputs are opened. It takes the files that the caller owns already. */
void caller_files_plan(struct caller_files *caller_files, const struct watch_config *config,
                       const struct caller *caller);
/* Takes the new files. Call it once the outputs are open, and before watched code runs. */
void caller_files_hold(struct caller_files *caller_files);
void caller_files_give_back(struct caller_files *caller_files);

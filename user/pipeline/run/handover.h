/*
 * Under sudo, the trace, JSON and log are root's while the watch lasts, so that watched code cannot
 * rewrite them, and the caller's afterwards, who can then replay them without privilege.
 */
#pragma once

#include "pipeline/common/caller.h"
#include "pipeline/common/config.h"

#define HANDOVER_FILES 4

/* A zeroed one hands nothing over. */
struct handover {
    uid_t uid;
    gid_t gid;
    const char *paths[HANDOVER_FILES]; /* of the files that are yet to be made */
    ARRAY(int) held;
};

/* Before the outputs are opened. */
void handover_plan(struct handover *handover, const struct watch_config *config,
                   const struct caller *caller);
/* Once they are, and before watched code could put other files in their place. */
void handover_hold(struct handover *handover);
void handover_finish(struct handover *handover);

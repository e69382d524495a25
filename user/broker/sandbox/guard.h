/*
 * Follows changes to files while the command runs.
 *
 * When a file is removed or replaced from outside, the kernel detaches what was mounted on it in
 * the sandbox, and nothing can forbid that. The guard hears of it through inotify, and mounts the
 * cover again. Timed rounds find what inotify cannot report, such as a change made over NFS.
 */
#pragma once

#include "broker/sandbox/edits.h"
#include "broker/sandbox/sockets.h"

#define GUARD_ROUND_MS 250

struct sandbox_guard {
    struct file_covers covers;
    struct outside_sockets sockets;
    struct decoy_edits edits;
    int inotify;           /* or -1, if the user has none left */
    struct table *watches; /* what each of its watches is for */
};

/* Call it once the covers are mounted. */
void guard_start(struct sandbox_guard *guard);
/* Both return an error, which is logged, if the sandbox is no longer safe and must end. */
int guard_handle_events(struct sandbox_guard *guard);
int guard_make_round(struct sandbox_guard *guard);

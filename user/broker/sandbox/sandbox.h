/*
 * The sandbox of a brokered command, as the supervisor sees it.
 *
 *     the caller's namespaces          supervisor, analyser, proxy
 *     └─ outer user namespace          init; owns the mount, PID, network and IPC namespaces
 *        └─ inner user namespace       the command
 *
 * The command lives in namespaces that its own user namespace does not own. So not even its uid 0
 * can change their mounts or routes, and in a copy that it makes, the kernel locks the mounts. It
 * is built the same way with root and without: privilege only decides how many ids are mapped.
 *
 *     init.c         process 1: builds the rest, reaps orphans, and ends with the supervisor
 *     namespaces.c   makes them, and maps the ids
 *     machine.c      /proc, /sys and /dev
 *     run_folder.c   /run
 *     covers.c       decoy files over the real ones, under each of the names that names.c finds
 *     sockets.c      hides the Unix sockets of the outside
 *     guard.c        keeps those two in place while the outside changes
 *     renames.c      lets the command rename a draft over a decoy file
 *     edits.c        saves what the command writes to decoy files
 *     join.c         puts the command's process inside, under the filter of filter.c
 */
#pragma once

#include <sys/signalfd.h>

#include "broker/common/view.h"
#include "privsep/worker.h"

#define SANDBOX_INIT_NAME "credtrace-init"

struct broker_sandbox;

/* What init must be told besides the view. Paths are absolute. */
struct sandbox_layout {
    uid_t uid; /* the command's */
    gid_t gid;
    const gid_t *groups;
    size_t group_count;
    const struct sandbox_view *view;
    size_t decoy_files;       /* how many of the view's files, from the first, hide credentials */
    struct strings needed;    /* must be there, even if they are in /run */
    struct strings passed;    /* likewise, and sockets at or below these stay reachable */
    struct strings suspects;  /* sockets, or folders that may hold some, to hide */
    struct strings terminals; /* the command's own, such as /dev/pts/3 */
    struct strings edits;     /* folders to save changed decoy files in. The first that works */
    const char *runtime;      /* $XDG_RUNTIME_DIR, or NULL */
};

/*
 * Starts init, and returns once the namespaces exist. If the machine bars them, the error says what
 * to do. loopback is for network_build(). Free the sandbox even if this fails. Errors, here and in
 * the next two, are logged.
 */
int broker_sandbox_new(struct broker_sandbox **out, const struct strings *loopback);
/* Appends the gateway's sockets, or closes them if sockets is NULL. */
int broker_sandbox_await_network(struct broker_sandbox *sandbox, fd_list *sockets);
int broker_sandbox_build(struct broker_sandbox *sandbox, const struct sandbox_layout *layout);
/* Kills whatever is left inside. The command must have been waited for. */
void broker_sandbox_free(struct broker_sandbox **sandbox);

/*
 * Between fork and exec: enters the sandbox for good, in this directory. Only the children that the
 * process makes afterwards are in the PID namespace. Nothing is logged.
 */
int broker_sandbox_join(const struct broker_sandbox *sandbox, const char *directory);

/* Logs what init has had to say. Call it a few times a second. */
void broker_sandbox_tend(struct broker_sandbox *sandbox);
/* Whether a signal came from inside. Call it for each that the supervisor gets, but SIGCHLD. */
bool broker_sandbox_sent(struct broker_sandbox *sandbox, const struct signalfd_siginfo *signal);
/*
 * Once the command has ended: whether processes of its live on. The supervisor gets a SIGCHLD when
 * the answer changes.
 */
bool broker_sandbox_is_populated(struct broker_sandbox *sandbox);

/* For main(): if this process is init, it does that job and exits. */
void sandbox_init_serve_if_asked(void);
/* What the user can do about a machine that bars the namespaces, as part of a sentence. */
const char *sandbox_barred_advice(void);

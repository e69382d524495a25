/* The messages between the supervisor and init, in the order in which they are first sent. */
#pragma once

#include "broker/sandbox/sandbox.h"

enum init_message {
    /* From the supervisor. Init answers each of these with an INIT_ANSWER. */
    INIT_START,   /* data: the loopback's endpoints. The answer's first number is init's pid */
    INIT_NETWORK, /* each of the gateway's sockets precedes the answer, as an INIT_DESCRIPTOR */
    INIT_BUILD,   /* numbers: uid and gid; data: the groups. The namespaces come likewise */
    INIT_WITNESS, /* numbers: a signal and its sender. The result is whether init got it too */
    INIT_RELEASE, /* end once no process is left. The result is whether any is */

    /* From the supervisor, before INIT_BUILD. These get no answer. */
    INIT_FILE,  /* data: its path, a NUL and its text. The first number is set for a decoy file */
    INIT_PATHS, /* the first number is an enum path_list */

    /* From the command's process, as it joins. It gets no answer. */
    INIT_RENAMES, /* fd: the listener of its filter */
    /* From init. */
    INIT_ANSWER,
    INIT_DESCRIPTOR,
    INIT_LOG, /* the first number is the level */
};

/* struct sandbox_layout says what these are. */
enum path_list {
    PATHS_NEEDED,
    PATHS_PASSED,
    PATHS_SUSPECT,
    PATHS_TERMINAL,
    PATHS_EDITS,
    PATHS_RUNTIME,
    PATH_LISTS,
};

/* In the order in which the command joins them. */
enum sandbox_namespace {
    NAMESPACE_OUTER_USER,
    NAMESPACE_MOUNT,
    NAMESPACE_NETWORK,
    NAMESPACE_IPC,
    NAMESPACE_PID,
    NAMESPACE_INNER_USER,
    NAMESPACES,
};

struct broker_sandbox {
    struct worker init;
    fd_list namespaces;
    bool has_decoy_files;
    bool released;
    bool populated;
};

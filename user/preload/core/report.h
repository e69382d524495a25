/* Sends a watched process's messages to the collector, and maps the control block. */
#pragma once

#include <sys/uio.h>

#include "preload/protocol.h"

/* NULL in a process that is not watched. */
extern struct control_block *control;
extern const char *control_path;

/* Maps the control block that the environment names. */
bool control_attach(char *const *environment);

static inline bool watching(void)
{
    return control && !__atomic_load_n(&control->closed, __ATOMIC_RELAXED);
}

static inline bool control_wants(u64 key)
{
    return control->interest[interest_slot(key, 0)] && control->interest[interest_slot(key, 1)];
}

/* Part of the bytes that a vector points to. */
struct bytes {
    const struct iovec *vector;
    size_t count;
    size_t skip;
    size_t len;
};

/* All of these may change errno. */
void report(struct preload_message *message, const char *text, size_t text_size);
void report_text(struct preload_message *message, const char *text);
/* Sends as many messages as it takes, and adds what they held to message->offset. */
void report_bytes(struct preload_message *message, const char *text, size_t text_size,
                  struct bytes bytes);
/* args and environment must be as the kernel laid them out, side by side. */
void report_exec(char *const *args, char *const *environment, const char *executable,
                 enum program_kind kind);
/* Call it before an exec or a spawn. */
void report_before_exec(void);
/* Counts a message that could not be made or sent. */
void report_loss(void);
/* Call it in the child of a fork(), though not of a vfork(), which shares our memory. */
void report_as_child(void);
/* The process's id, without a system call. In the child of a vfork() it is the parent's. */
pid_t reporting_pid(void);
/* Whether this process is in the same PID namespace as the command. */
bool shares_pid_namespace(void);

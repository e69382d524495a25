/* What the sensor remembers of a process, a stream of bytes and a thread. */
#pragma once

#include "kernel_state.h"
#include "lib/kernel.h"
#include "lib/tls.h"

struct process {
    u64 start;
    u64 serial; /* new at each exec, so that a new program reports its edges again */
    u64 mark;
    u64 exec_cgroup;   /* where its last exec took place; another one means a new sandbox */
    u64 last_lesson;   /* how many its share had incurred by then */
    u64 no_wait_until; /* it has waited for the queue in vain */
    u64 burst_began;   /* with burst_events, tells a flood from ordinary work */
    union variable_name last_variable; /* given to getenv() */
    u64 unread_variable; /* the address of such a name that could not be read yet, or 0 */
    struct tls_process tls;
    u32 burst_events;
    u32 pid;
    u32 key;
    bool last_variable_watched;
    bool inputs_watched;
    bool inputs_copied;
    bool entering; /* the first of its cgroup, with no exec there yet */
};

enum stream_protocol {
    STREAM_UNKNOWN,
    STREAM_HTTP2,
    STREAM_TLS,
    STREAM_RESOLVED,
};

/* What the writes to one channel, or to one TLS session, remember of each other. */
struct stream {
    u64 context[EVENT_CONTEXT_MAX / 8];
    u64 offset;
    u64 copy_until;   /* an HTTP head may reach this far */
    u64 copied_until; /* the furthest that any write has come; a retry starts before it */
    u64 unjudged;     /* plaintext: a match found no room in the queue */
    u64 spliced_from; /* a pipe's: the inbox of the accepted socket that filled it last, or 0 */
    u64 next_frame;   /* HTTP/2 */
    u64 protocol;     /* enum stream_protocol */
    union {
        struct tls_socket socket;
        struct tls_session session;
    };
};

/* A write, between the call's entry and its return. */
struct thread {
    struct channel channel;
    u64 length;
    u64 scanned;
    u64 session;
    bool writing;
    bool reported;
    bool held; /* its socket is, until the call returns and the rest has been scanned */
};

/* What the sensor remembers of a process, a stream of bytes and a thread. */
#pragma once

#include "kernel_state.h"
#include "lib/kernel.h"
#include "lib/tls_state.h"

struct tracked_process {
    u64 start;          /* in clock ticks, as /proc/PID/stat has it */
    u64 serial;         /* a part of the process's keys in other maps. An exec changes it. */
    u64 mark;           /* see include/marks.h */
    u64 exec_cgroup;    /* where its last exec took place; an exec in another starts a sandbox */
    u64 last_unlearned; /* the number of its latest EVENT_UNLEARNED, as its queue quota counts */
    u64 no_wait_until;  /* a wait for user space has timed out, so it makes no more until then */
    u64 burst_began;    /* with burst_events, tells a flood of events from ordinary activity */
    union variable_name last_variable; /* the name that it last gave to getenv() */
    u64 unread_variable;        /* the address of such a name that could not be read yet, or 0 */
    u32 unread_variable_thread; /* the thread that gave that name, or 0 if the parent did */
    struct tls_process tls;
    u32 burst_events;
    u32 pid; /* in credtrace's PID namespace */
    u32 key; /* in the map processes */
    bool last_variable_watched;
    bool inputs_watched; /* user space wants to know what it reads: see observe/input.bpf.c */
    bool inputs_copied;  /* and wants every byte that it reads from pipes and Unix sockets */
    bool entering;       /* it is the first process of its cgroup, and has made no exec there */
    bool by_engine;      /* see EVENT_BY_ENGINE */
};

enum stream_protocol {
    STREAM_UNKNOWN,
    STREAM_HTTP2,
    STREAM_TLS,
    STREAM_RESOLVED, /* a connection to systemd-resolved */
};

/* What is kept from one write to the next, for a channel or for a TLS session. */
struct tracked_stream {
    /*
     * The last bytes that were written, so that the scan finds a value that two writes divide. They
     * may be part of a secret, and they stay until they are overwritten or the entry is removed.
     */
    u64 context[EVENT_CONTEXT_MAX / 8];
    u64 offset;       /* how many bytes have been written */
    u64 copy_until;   /* bytes before this offset may be an HTTP head or a TLS hello */
    u64 copied_until; /* the furthest that any write has come; a retry starts before it */
    u64 unjudged;     /* plaintext: a match found no room in the queue */
    u64 spliced_from; /* a pipe: the inbox of the accepted socket that last filled it, or 0 */
    u64 next_frame;   /* HTTP/2: the offset of the next frame */
    u64 protocol;     /* enum stream_protocol */
    union {
        struct tls_socket socket;
        struct tls_session session;
    };
};

/* A write, between the call's entry and its return. */
struct pending_write {
    struct channel channel;
    u64 length;
    u64 scanned;     /* how many bytes were scanned on entry */
    u64 session;     /* the TLS session whose library makes the write, or 0 */
    bool unfinished; /* the return has work to do */
    bool reported;
    bool held;         /* the socket is held until the rest has been scanned */
    bool is_not_first; /* the thread has written before */
};

/* A system call as the kernel passes it. */
struct raw_syscall {
    u64 args[6];
    u32 group;   /* enum syscall_group */
    bool compat; /* it is a call of i386, whose pointers and sizes have 32 bits */
    union {      /* room for arguments that have to be read from user memory */
        u64 words[4];
        u32 narrow_words[6];
    };
};

/* A request of io_uring, between its submission and its completion. */
struct uring_request {
    struct raw_syscall call; /* the system call that would do the same */
    struct pending_write write;
    u64 file;    /* what the descriptor was at the submission, or 0 for an open */
    u32 process; /* its key */
    u32 opcode;
    char path[NAME_MAX]; /* of an open. The kernel frees its own copy before the completion. */
};

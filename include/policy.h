/* What enforcement lets through, as user space writes it into the kernel's maps. */
#pragma once

#include "events.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

#define ALLOWED_NAMES_MAX 2048
#define NAME_PATTERNS_MAX 16384 /* those names, and each of them under each search domain */
#define DNS_NAME_MAX 256

/* A key of a longest-prefix table. Its port comes first and always counts; port 0 is any. */
struct network_key {
    u32 bits;
    u32 port;
    u8 address[16];
};

#define PORT_BITS 32

/*
 * An answer counts only where it was given: watched code can play the resolver in a namespace. What
 * credtrace looked up at its start has no namespace, and counts only for sockets that are older.
 */
struct opening {
    struct endpoint peer;
    u64 netns; /* its cookie, or 0 */
};

struct allowed_name {
    char pattern[DNS_NAME_MAX]; /* in lower case; '*' and '?' are wildcards */
    u64 id;                     /* kept with each address that it opens */
    u16 port;
    u16 literal_len; /* how many of its characters are no wildcard */
    u16 dots;        /* if not 0, a name has exactly this many */
    u16 internal;    /* it may lead to internal addresses */
};

/*
 * A cgroup's program cannot tell whose call it refused, so the call's return reports it. User space
 * reports those that no call claims: an answer to a client outside, or the work of io_uring.
 */
struct denial {
    struct endpoint peer;
    u64 time;
    u64 cgroup;
    u64 start; /* these three only where a hook denied a write that had found no room */
    u32 pid;
    u32 netns;
    u32 kind;  /* enum channel_kind */
    u32 flags; /* enum event_flag */
    char name[DNS_NAME_MAX];
};

/*
 * A socket that may send what was dropped while it was held. Unless it is pushed, TCP waits 200 ms
 * before it tries again. In the queue, this is the only record that is shorter than an event.
 */
struct push {
    u64 cookie;
    u32 pid;
    u32 fd;
    u32 netns;
    u32 padding;
};

#pragma GCC diagnostic pop

/* What enforcement lets through, as user space writes it into the kernel's maps. */
#pragma once

#include "events.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

#define ALLOWED_NAMES_MAX 2048
#define NAME_PATTERNS_MAX 16384 /* those names, and each of them under each search domain */
#define DNS_NAME_MAX 256

/*
 * Each entry of the allowlist is on a list. COMMON_LIST applies to the whole enforced cgroup. Any
 * other applies to the containers that have its id among their own lists.
 */
#define COMMON_LIST 0
#define OWN_LISTS_MAX 16

struct own_lists {
    u32 ids[OWN_LISTS_MAX]; /* up to the first that is 0 */
};

/* A key of a longest-prefix table. Its list and port always count; port 0 is any. */
struct network_key {
    u32 bits;
    u32 list;
    u32 port;
    u8 address[16];
};

#define BITS_BEFORE_ADDRESS 64

/*
 * An address that a DNS answer for an allowed name has opened. The address is open only in the
 * network namespace that received the answer, because watched code can run a false resolver in a
 * namespace of its own. Addresses that credtrace looked up when it started have no namespace, and
 * are open only to sockets that are older than the watch.
 */
struct opened_address {
    struct endpoint peer;
    u64 netns; /* its cookie, or 0 */
    u64 list;
};

/* A pattern of host names that the cgroup may look up. */
struct allowed_name {
    char pattern[DNS_NAME_MAX]; /* in lower case; '*' and '?' are wildcards */
    u64 id;                     /* kept with each address that it opens */
    u64 list;
    u16 port;
    u16 literal_len; /* how many of its characters are no wildcard */
    u16 dots;        /* if not 0, only a name with exactly this many dots matches */
    u16 internal;    /* it may lead to internal addresses */
};

/*
 * A packet or a connection that enforcement refused. A cgroup's program cannot tell which process
 * was sending, so it leaves this record, and the hook on the system call's return reports it. User
 * space reports the records that no call picks up, such as those of a reply to a client outside or
 * of a send through io_uring.
 */
struct denial {
    struct endpoint peer;
    u64 time;
    u64 cgroup;
    u64 start; /* start, pid and netns are set only if a hook denied the write itself */
    u32 pid;
    u32 netns;
    u32 kind;  /* enum channel_kind */
    u32 flags; /* enum event_flag */
    char name[DNS_NAME_MAX];
};

/*
 * Asks user space to make a released socket send again the packets that were dropped while it was
 * held. Otherwise TCP would wait 200 ms before it tries again. In the queue, this is the only
 * record that is shorter than an event.
 */
struct push {
    u64 cookie;
    u32 pid;
    u32 fd;
    u32 netns;
    u32 padding;
};

#pragma GCC diagnostic pop

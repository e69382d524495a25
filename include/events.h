/*
 * What a sensor reports. Events may hold secrets' values, and go no further than the secrets
 * stage. A sensor may report more than is asked here (every write, say), but never less.
 */
#pragma once

#include "types.h"

/* How much a sensor reports of one exec's arguments and environment, and of one file. */
#define EVENT_ARGS_MAX (1 << 20)
#define EVENT_READ_MAX (1 << 20)

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

enum event_type {
    EVENT_FORK,    /* of the child; threads are not reported */
    EVENT_ARGS,    /* data: the next piece of the arguments, then the environment, of an exec */
    EVENT_EXEC,    /* after its EVENT_ARGS. text: executable, working directory */
    EVENT_EXIT,    /* of the last thread */
    EVENT_OPEN,    /* of a likely credential file. text: path, path in its filesystem, as passed */
    EVENT_READ,    /* of the same, or of a process. text: the first two. data: what was read */
    EVENT_LINK,    /* what may be a credential file got a new name. text: old, new, as passed */
    EVENT_GETENV,  /* text: the name, and the last other name that the process asked for */
    EVENT_WRITE,   /* text: the path of a file or Unix socket. data: see struct write_event */
    EVENT_COPY,    /* a write whose bytes come from a file, as in sendfile(). text: its path */
    EVENT_RESULT,  /* how the last reported write to this channel ended */
    EVENT_TAKE,    /* a read from a marked channel */
    EVENT_RESET,   /* a marked channel was emptied, or its identity went to a new one */
    EVENT_CONNECT, /* a stream socket's attempt. text: the path of a Unix socket */
    EVENT_REPLY,   /* data: what a socket received from a resolver or a metadata service */
    EVENT_LOOKUP,  /* libc was asked for a name, and the wire was not seen. text: the name */
    EVENT_NAME,    /* libc's answer. text: the name, search domains. data: 16-byte addresses */
    EVENT_CODE,    /* a library that may hold TLS was mapped. text: its path */
    EVENT_BLIND,   /* the sensor cannot see something. text: what, if there is more to say */
    EVENT_BLOCK,   /* enforcement denied a packet. text: the name, if it was a DNS query */
    EVENT_INPUT,   /* see struct write_event. text: the path of a file */
    EVENT_TYPES,
};

enum event_flag {
    EVENT_TRUNCATED = 1 << 0,    /* there was more data than the sensor's limit */
    EVENT_ROOT = 1 << 1,         /* exec: the first process of its sandbox */
    EVENT_FRESH = 1 << 2,        /* exec: the executable changed after the watch began */
    EVENT_PLAINTEXT = 1 << 3,    /* write: handed to a TLS library */
    EVENT_OPAQUE = 1 << 4,       /* write: TLS application data whose plaintext was not seen */
    EVENT_ACCEPTED = 1 << 5,     /* the socket came from accept() */
    EVENT_PEER_WATCHED = 1 << 6, /* the socket's other end is local and watched */
    EVENT_UNLEARNED = 1 << 7,    /* the sensor copies what leaves until this event is handled */
    EVENT_REMOTE_FS = 1 << 8,    /* the file is on a filesystem that can stall */
    EVENT_OUTPUT = 1 << 9,    /* the channel is also the standard output or error of peer_cgroup */
    EVENT_UNCOPIED = 1 << 10, /* write: bytes left by an exit, and no event has them as data */
};

/* Anything that bytes can be written to. Files go by inode; for the rest the sensor picks. */
struct channel_id {
    u64 inode;
    u32 device;
    u32 generation;
};

enum channel_kind {
    CHANNEL_NONE,
    CHANNEL_FILE,
    CHANNEL_PIPE, /* FIFOs too */
    CHANNEL_UNIX,
    CHANNEL_TCP,
    CHANNEL_UDP,
    CHANNEL_RAW,    /* raw, ICMP and packet sockets */
    CHANNEL_OUTPUT, /* the sandbox's own standard output or error */
};

/* IPv4 is IPv4-mapped IPv6. The port is in host order. */
struct endpoint {
    _Alignas(8) u8 address[16];
    u16 port;
    u16 padding[3];
};

struct channel {
    struct channel_id id; /* a socket's own: one for the life of a connection */
    u64 inbox;            /* a socket with a watched peer: the id.inode that its reader reports */
    u64 peer_cgroup;      /* with EVENT_PEER_WATCHED */
    struct endpoint peer;
    u16 local_port;
    u16 kind; /* enum channel_kind */
    u32 netns;
};

/* Fork, exec and exit. */
struct process_event {
    struct channel_id executable;
    u64 parent_start;
    u32 parent_pid;
    u32 args_size;  /* exec: where the environment starts in the EVENT_ARGS data */
    u32 total_size; /* exec: how much EVENT_ARGS data there should have been */
    s32 status;     /* exit: as wait() gives it */
};

enum read_source {
    SOURCE_FILE,
    SOURCE_ENVIRON, /* of the target process */
    SOURCE_MEMORY,  /* the same; without data */
};

/* Open, read, link and code. A read without data is a mapping, or a copy inside the kernel. */
struct file_event {
    struct channel_id id;
    u64 offset; /* of the data */
    u64 size;   /* of the file */
    u32 source; /* enum read_source */
    u32 target_pid;
    s32 error; /* open: the errno, and then the path is only what the process passed */
    u32 padding;
};

/* Where nss-resolve sends its lookups. Writes to it are reported, and its replies. */
#define RESOLVED_SOCKET "/run/systemd/resolve/io.systemd.Resolve"

#define EVENT_CONTEXT_MAX 128
#define NO_FRAME 0xffffffffU

/*
 * Write, copy, result, take, reset, connect, reply, block and input.
 *
 * What leaves a sandbox is reported with its data: all that a client sends, on a Unix socket only
 * if the peer is not watched; all output; and a server's responses, under a monitor only if the
 * server is marked or its inputs are watched. Any other write is reported with data where it may
 * hold a secret. A write is reported at least without data when it is a process's first to a
 * socket, or its first to any channel since the process's mark changed.
 *
 * Inputs are reported once user space has asked for a process's; under `run`, those on descriptor 0
 * always are. That of a file is its first read, without data. Those of a pipe or a Unix socket have
 * the data of each read, until one has EVENT_TRUNCATED: then there was more. An accepted connection
 * may have that one alone.
 *
 * Plaintext names a TLS session. If it names no channel, it waits for a socket write that names
 * the same session. Plaintext and the socket's own bytes have separate offsets.
 */
struct write_event {
    struct channel channel;
    struct channel_id source; /* copy: the file; uncopied: its inode may be the source's inbox */
    u64 offset;   /* in the stream, of the first byte after the context; copy: in the file */
    u64 length;   /* of the whole call */
    u64 session;  /* unique among a process's open TLS sessions, or 0 */
    u32 context;  /* how many of the data's first bytes only repeat what came before them */
    u32 frame_at; /* HTTP/2: where the first frame starts, counted from offset, or NO_FRAME */
    s32 error;    /* result and connect: the errno, or 0 */
    u32 hold;     /* enforcement: nonzero if the socket sends nothing until this is released */
    u64 cookie;   /* enforcement: the socket's */
    u32 fd;
    u32 padding;
};

enum blind_spot {
    BLIND_IO_URING,     /* or Linux AIO */
    BLIND_EXECUTABLE,   /* static, Go, set-uid or another libc's, under the libc sensor */
    BLIND_SENSOR,       /* the libc sensor was cut off, or sent nonsense */
    BLIND_ABI,          /* system calls of x32 or 32-bit Arm */
    BLIND_RAW_CALLS,    /* a program makes its own system calls, under the libc sensor */
    BLIND_MEMORY_WRITE, /* a process wrote into another's memory */
};

/* Followed by text_size bytes of NUL-terminated strings, then by data_size bytes. */
struct event {
    u64 time;   /* CLOCK_BOOTTIME */
    u64 start;  /* of the process, in clock ticks as /proc/PID/stat has it */
    u64 cgroup; /* its cgroup v2 id, or 0 */
    u64 mark;   /* the sensor's own: the process's mark after this event, or 0 */
    u32 pid;    /* in credtrace's PID namespace */
    u32 key;    /* the sensor's own name for the process */
    u32 uid;
    u32 data_size;
    u16 text_size;
    u16 type;  /* enum event_type */
    u16 flags; /* enum event_flag */
    u16 slot;  /* the sensor's own: whose share of the queue the event took */
    union {
        struct process_event process;
        struct file_event file;
        struct write_event write;
        u32 blind_spot;
    };
};

#pragma GCC diagnostic pop

SHARED_INLINE const char *event_data(const struct event *event)
{
    return (const char *)(event + 1) + event->text_size;
}

#ifndef __bpf__
/* The index'th string of the text, or "". */
SHARED_INLINE const char *event_text(const struct event *event, unsigned index)
{
    const char *text = (const char *)(event + 1);
    for (; text < event_data(event); text += __builtin_strlen(text) + 1) {
        if (index-- == 0)
            return text;
    }
    return "";
}
#endif

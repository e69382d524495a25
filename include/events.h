/*
 * The events that a sensor reports to the analyser.
 *
 * An event may hold a secret's value, so none leaves the analyser: user/observe turns events into
 * facts. A sensor may report more than this file asks for (every write, say), but never less.
 * tests/conformance checks both sensors against it.
 *
 * An event is a struct event, some strings (its text) and some bytes (its data). The comment on
 * each type says what those are.
 */
#pragma once

#include "types.h"

/* How much a sensor reports of one exec's arguments and environment, and of one file. */
#define EVENT_ARGS_MAX (1 << 20)
#define EVENT_READ_MAX (1 << 20)

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

enum event_type {
    EVENT_FORK,    /* the process is the new child. Threads are not reported */
    EVENT_ARGS,    /* data: the next piece of the arguments, then the environment, of an exec */
    EVENT_EXEC,    /* after its EVENT_ARGS. text: executable, working directory */
    EVENT_EXIT,    /* the process's last thread has ended */
    EVENT_OPEN,    /* of a likely credential file. text: see struct file_event */
    EVENT_READ,    /* of such a file, or of another process. data: what was read */
    EVENT_LINK,    /* a likely credential file got a new name. text: the old and the new path */
    EVENT_GETENV,  /* text: the name, and the last other name that the process asked for */
    EVENT_WRITE,   /* text: the path of a file or Unix socket. data: see struct write_event */
    EVENT_COPY,    /* a write whose bytes come from a file, as in sendfile(). text: its path */
    EVENT_RESULT,  /* how the last reported write to this channel ended */
    EVENT_TAKE,    /* a read from a marked channel */
    EVENT_RESET,   /* a marked channel was emptied, or a new channel reuses its id */
    EVENT_CONNECT, /* a stream socket's attempt. text: the path of a Unix socket */
    EVENT_REPLY,   /* data: what a socket received from a resolver or a metadata service */
    EVENT_LOOKUP,  /* libc is about to look a name up, with packets unseen. text: the name */
    EVENT_NAME,    /* libc's answer. text: the name, search domains. data: 16-byte addresses */
    EVENT_CODE,    /* a library that may hold TLS was mapped. text: its path */
    EVENT_BLIND,   /* the sensor cannot see something. text: what, if there is more to say */
    EVENT_BLOCK,   /* enforcement denied a packet. text: the name, if it was a DNS query */
    EVENT_INPUT,   /* a read of ordinary data: see struct write_event. text: a file's path */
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
    EVENT_UNLEARNED = 1 << 7,    /* may hold a new secret: writes are copied until it is handled */
    EVENT_REMOTE_FS = 1 << 8,    /* the file is on a filesystem that can stall */
    EVENT_OUTPUT = 1 << 9,     /* the channel is also the standard output or error of peer_cgroup */
    EVENT_UNCOPIED = 1 << 10,  /* write: bytes went to an exit, and the sensor has no copy */
    EVENT_BY_ENGINE = 1 << 11, /* the process is in a container that an unwatched engine started */
};

/*
 * Names a channel, which is anything that bytes can be written to. A file's id stems from its
 * inode. Each sensor picks its own ids for other channels, so ids from two sensors cannot be
 * compared.
 */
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
    struct channel_id id; /* for a socket, the same for the life of the connection */
    u64 inbox;            /* if a socket's peer is watched: see channels.h */
    u64 peer_cgroup;      /* the peer's cgroup, if EVENT_PEER_WATCHED or EVENT_OUTPUT is set */
    struct endpoint peer;
    u16 local_port;
    u16 kind; /* enum channel_kind */
    u32 netns;
};

/* For EVENT_FORK, EVENT_EXEC and EVENT_EXIT. */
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
    SOURCE_ENVIRON, /* the environment of target_pid */
    SOURCE_MEMORY,  /* the memory of target_pid. The event has no data */
};

/*
 * For EVENT_OPEN, EVENT_READ, EVENT_LINK and EVENT_CODE.
 *
 * The text of an open or a read is the file's resolved path, and then its path within its own
 * filesystem. An open may add the path that the process passed. A read without data stands for a
 * mapping, or for a copy inside the kernel.
 */
struct file_event {
    struct channel_id id;
    u64 offset; /* of the data */
    u64 size;   /* of the file */
    u32 source; /* enum read_source */
    u32 target_pid;
    s32 error; /* open: the errno, and then the path is only what the process passed */
    u32 padding;
};

/* nss-resolve sends its lookups to this socket, so a sensor reports the traffic both ways. */
#define RESOLVED_SOCKET "/run/systemd/resolve/io.systemd.Resolve"

#define EVENT_CONTEXT_MAX 128
#define NO_FRAME 0xffffffffU

/*
 * For the events about a channel: EVENT_WRITE, EVENT_COPY, EVENT_RESULT, EVENT_TAKE, EVENT_RESET,
 * EVENT_CONNECT, EVENT_REPLY, EVENT_BLOCK and EVENT_INPUT.
 *
 * Writes that leave a sandbox are reported with their data. Those are all output, and all that a
 * client sends, except to a watched peer on a Unix socket. A server's responses count too, but
 * under a monitor only if the server is marked or its inputs are watched. Any other write is
 * reported with data where the value filter hits. A write is also reported, perhaps without data,
 * when it crosses an edge as marks.h describes.
 *
 * A process's inputs are reported once the analyser has asked for them. Under `run`, reads of
 * descriptor 0 always are. For a file, the first read is reported, without data. For a pipe or a
 * Unix socket, each read is reported with its data, until an event with EVENT_TRUNCATED says that
 * the rest is left out. For an accepted connection, that last event may be the only one.
 *
 * An event with EVENT_PLAINTEXT names a TLS session. If it names no channel, the analyser holds the
 * plaintext until a write to a socket names the same session. The plaintext and the socket's own
 * bytes are two streams, with separate offsets.
 */
struct write_event {
    struct channel channel;
    struct channel_id source; /* copy: the file. uncopied: the source's inbox as inode, or 0 */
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
    BLIND_IO_URING,     /* a request of io_uring or Linux AIO that the sensor cannot follow */
    BLIND_EXECUTABLE,   /* preload: a program is static, Go, set-uid or for another libc */
    BLIND_SENSOR,       /* preload: the library was cut off, or sent nonsense */
    BLIND_ABI,          /* system calls of x32 or 32-bit Arm */
    BLIND_RAW_CALLS,    /* preload: a program makes system calls without libc */
    BLIND_MEMORY_WRITE, /* a process wrote into another's memory */
};

/* Followed by text_size bytes of NUL-terminated strings, then by data_size bytes. */
struct event {
    u64 time;   /* CLOCK_BOOTTIME */
    u64 start;  /* of the process, in clock ticks as /proc/PID/stat has it */
    u64 cgroup; /* its cgroup v2 id, or 0 */
    u64 mark;   /* the process's mark after this event, or 0: see marks.h */
    u32 pid;    /* in credtrace's PID namespace */
    u32 key;    /* the process's key in the sensor's own table */
    u32 uid;
    u32 data_size;
    u16 text_size;
    u16 type;  /* enum event_type */
    u16 flags; /* enum event_flag */
    u16 slot;  /* eBPF: the queue quota that the event was charged to */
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

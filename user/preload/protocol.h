/*
 * What the preload library and the collector share: the messages, and the control block.
 *
 * A message is one datagram from a watched process to one of the collector's sockets, which are
 * called shards. The collector does not sleep on those. It sleeps on a separate wakeup socket,
 * which senders write to only after an urgent message, so that routine messages are handled in
 * batches.
 *
 * The control block is a file that every watched process maps. It tells the library what is worth a
 * message, and holds nothing that is derived from a secret.
 */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <string.h>
#include <sys/un.h>

#include "channels.h"
#include "copy_limits.h"
#include "wire.h"

#define CONTROL_VARIABLE "CREDTRACE_PRELOAD" /* the control block's path */

#define MESSAGE_DATA_MAX (64 << 10)
#define MESSAGE_TEXT_MAX (2 * PATH_MAX)
#define SHARDS 8
#define SHARD_DEPTH 10 /* net.unix.max_dgram_qlen in a new network namespace */

enum message_type {
    MESSAGE_PRESENT,    /* the sender exists, and is about to exec */
    MESSAGE_FORKED,     /* value: the child */
    MESSAGE_ARGS,       /* data: a piece of arguments and environment. offset: where it belongs */
    MESSAGE_EXEC,       /* data: the last piece. text: executable, directory. value: program_kind */
    MESSAGE_EXIT,       /* value: the exit code, unless that is 0 */
    MESSAGE_GETENV,     /* text: the name, and the name before it */
    MESSAGE_OPEN,       /* text: the path, and a link that led to it. value: the errno */
    MESSAGE_READ,       /* of what may be a credential file. text: the path. data: what was read */
    MESSAGE_MEMORY,     /* value: the process whose memory was read */
    MESSAGE_LINK,       /* text: the old and the new path */
    MESSAGE_TAKE,       /* a read from a channel that a watched process has written to */
    MESSAGE_WRITE,      /* data: a piece of it. offset: where in the call. text: a file's path */
    MESSAGE_RESULT,     /* value: the errno. length: how much was reported and then not written */
    MESSAGE_BIND,       /* the socket listens, or takes datagrams at a port or a name */
    MESSAGE_PAIR,       /* offset: the inode of the socket's other end */
    MESSAGE_CONNECTING, /* a connect() is about to begin */
    MESSAGE_CONNECT,    /* value: the errno */
    MESSAGE_ACCEPT,     /* the socket came from accept() */
    MESSAGE_REPLY,      /* data: from port 53 or a metadata service. value: 1 if cut short */
    MESSAGE_LOOKUP,     /* text: the name */
    MESSAGE_NAME,       /* text: the name, libc's search domains. data: addresses, 16 bytes each */
    MESSAGE_BLIND,      /* value: enum blind_spot. text: what */
    MESSAGE_INPUT,      /* text: a file's path. data: what was read. value: 1 if cut short */
    MESSAGE_ARMED,      /* text: an object that got tripwires. value: its index in tripped[] */
    MESSAGE_TYPES,
};

enum message_flag {
    MESSAGE_PLAINTEXT = 1 << 0, /* write and result: of a TLS session, which has no descriptor */
    MESSAGE_RELAYED = 1 << 1,   /* write: the sender relays its parent's output */
    MESSAGE_UNCOPIED = 1 << 2,  /* write: the library has no copy of the bytes */
    MESSAGE_STDIN = 1 << 3,     /* input: it was read from descriptor 0 */
    MESSAGE_SANDBOXED = 1 << 4, /* any: the sender is in the PID namespace of --broker's sandbox */
    MESSAGE_FLAGS = (1 << 5) - 1,
};

/* Whether the library can be loaded into a program and see what it does. */
enum program_kind {
    PROGRAM_PLAIN,
    PROGRAM_STATIC,
    PROGRAM_GO,
    PROGRAM_FOREIGN,    /* another libc's or another architecture's */
    PROGRAM_PRIVILEGED, /* set-uid, set-gid or with file capabilities */
    PROGRAM_UNREADABLE,
    PROGRAM_KINDS,
};

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"

/*
 * What a descriptor refers to. The text of a message about a Unix socket is the peer's name, and
 * then the socket's own.
 */
struct descriptor {
    struct channel_id id; /* the generation is a hash of the file's birth time */
    u64 size;
    u64 changed; /* ctime, in nanoseconds */
    struct endpoint local;
    struct endpoint peer;
    u32 netns;
    u32 peer_pid; /* of a Unix socket */
    u32 kind;     /* enum channel_kind */
    u32 datagram;
};

/* Followed by text_size bytes of NUL-terminated strings, then by data to the datagram's end. */
struct preload_message {
    u64 token;    /* from the control block: shows that the sender is watched */
    u64 sequence; /* the message's place among those of all senders */
    u16 type;     /* enum message_type */
    u16 flags;    /* enum message_flag */
    u32 text_size;
    u32 pid; /* as the sender sees it: differs from the kernel's in another PID namespace */
    u32 parent;
    s32 value;
    u32 args_size; /* exec: where the environment starts */
    u64 offset;
    u64 length;  /* of the whole call */
    u64 session; /* write: the TLS session that this thread was last handed plaintext for */
    struct descriptor descriptor;
};

#define INTEREST_SLOTS (16 << 10)
#define ORDINARY_SLOTS (8 << 10)
#define WRITE_SLOTS (4 << 10)
#define HARMLESS_SLOTS 1024
#define TRIPWIRE_SLOTS 256
#define RELAY_SLOTS 64
#define SOCKET_PATH_SIZE 112

struct control_block {
    u64 token;
    u64 next_sequence; /* for the next message */
    u64 began;   /* the start of the watch, on CLOCK_REALTIME. Early, since file times are coarse */
    u32 epoch;   /* changes with each new interest, which makes ordinary[] stale */
    u32 closed;  /* the watch is over */
    u32 stalled; /* a sender timed out, so none waits until the collector clears this */
    u32 lost;    /* messages that could not be sent */
    u32 relays;  /* how many of the relayed slots are taken */
    u32 wake_always;   /* every message is urgent */
    u64 pid_namespace; /* the command's, by its inode */
    u64 is_sandboxed;  /* that namespace is not the collector's */
    struct channel_id outputs[2];
    s32 relayed[RELAY_SLOTS];      /* programs whose output is still passing through a relay */
    char socket[SOCKET_PATH_SIZE]; /* the first shard */
    char wakeup[SOCKET_PATH_SIZE];
    char library[PATH_MAX];
    char launcher[PATH_MAX];
    u8 interest[INTEREST_SLOTS];  /* a Bloom filter of key_of() values, one byte for each bit */
    u32 ordinary[ORDINARY_SLOTS]; /* stamp_tag() of files that hold no credential */
    u32 writes[WRITE_SLOTS]; /* counts of writes by channel, so that readers can skip a message */
    u32 harmless[HARMLESS_SLOTS]; /* stamp_tag() of code with no raw system call that sends */
    u8 tripped[TRIPWIRE_SLOTS];   /* set by a tripwire just before such a call */
};

#pragma GCC diagnostic pop

/* The kinds of key in the control block's filter of interests. */
enum key_type {
    KEY_NAME = 1,  /* a file's whole name */
    KEY_PREFIX,    /* the first KEY_AFFIX bytes of a file's name */
    KEY_SUFFIX,    /* the last KEY_AFFIX bytes */
    KEY_DIRECTORY, /* a name anywhere in a path */
    KEY_ANY_PATH,
    KEY_FILE, /* a struct channel_id */
    KEY_VARIABLE,
    KEY_ADDRESS,
};

#define KEY_AFFIX 3

SHARED_INLINE u64 key_of(enum key_type type, const void *bytes, size_t len)
{
    u64 key = type;
    for (size_t i = 0; i < len; i++)
        key = key * 131 + ((const u8 *)bytes)[i];
    return mix(mix(0, key), len << 8 | type);
}

/* A key is present if both of its slots are set. */
SHARED_INLINE size_t interest_slot(u64 key, unsigned which)
{
    return (key >> 32 * which) % INTEREST_SLOTS;
}

/* A hash of one version of a file. It changes when the file is written, renamed or linked. */
SHARED_INLINE u64 file_stamp(const struct descriptor *file, u32 epoch)
{
    return mix(mix(channel_hash(&file->id), file->changed), epoch);
}

SHARED_INLINE u32 stamp_tag(u64 stamp)
{
    return stamp >> 32 | 1;
}

/* The shards' names differ in their last character. */
SHARED_INLINE void choose_shard(struct sockaddr_un *address, unsigned shard)
{
    size_t len = strlen(address->sun_path);
    if (len)
        address->sun_path[len - 1] = (char)('0' + shard);
}

/*
 * What a watched thread is doing, in terms that do not depend on how a hook came to see it.
 *
 * The files of hooks/ decode registers and system call arguments into a struct operation, once for
 * each run of a hook. The rest of the sensor reads only that. So a new kind of hook has only to
 * fill in an operation and hand it to observe/dispatch.h.
 */
#pragma once

#include "lib/kernel.h"

/* Each comment names the fields that the type sets. */
enum operation_type {
    OP_NONE,
    OP_WRITE,        /* target, buffers, peer. Seen on entry and on return. */
    OP_COPY,         /* source, target, offset, length. Seen on entry and on return. */
    OP_READ,         /* source, buffers, peer, offset. Seen on entry too if it is a request. */
    OP_MAP,          /* source, and target if stores to the mapping reach the file */
    OP_OPEN,         /* path, and target if it succeeded */
    OP_RENAME,       /* path, new_path. A new hard link counts as one. */
    OP_UNIX_SOCKET,  /* target is a new socket, and so is source if a pair was made */
    OP_BIND,         /* target. Listening counts, since it picks a port for an unbound socket. */
    OP_CONNECT,      /* target, peer */
    OP_MEMORY_READ,  /* pid */
    OP_MEMORY_WRITE, /* pid */
    OP_ASYNC_IO,     /* the kernel will move bytes where no hook sees them */
    OP_FOREIGN_CALL, /* a system call that cannot be decoded */
    OP_TLS_WRITE,    /* session, buffers */
    OP_TLS_FREE,     /* session */
    OP_SEAL,         /* seal */
};

enum operation_flag {
    OP_RETURNED = 1 << 0,   /* the call is over, and result is set */
    OP_BATCHED = 1 << 1,    /* write, read: the call has several messages */
    OP_DONT_WAIT = 1 << 2,  /* write: the call does not wait for room, whatever the file's mode */
    OP_PEEKS = 1 << 3,      /* read: the bytes stay in the socket */
    OP_TRUNCATES = 1 << 4,  /* read: MSG_TRUNC, with which TCP discards the bytes */
    OP_CLONES = 1 << 5,     /* copy: the files now share blocks. Seen only on return. */
    OP_EXECUTABLE = 1 << 6, /* map */
    OP_BY_LOADER = 1 << 7,  /* map: the dynamic loader is mapping a part of a library */
    OP_RESOLVES_ONLY = 1 << 8, /* open: O_PATH, which gives no right to read */
    OP_FROM_GO = 1 << 9,       /* TLS write */
};

/* A file that the process has open. */
struct open_file {
    u64 file; /* the address of the struct file, or 0 if the descriptor is not open */
    u64 fd;
};

enum buffer_layout {
    BUFFER_SINGLE,
    BUFFER_VECTOR,    /* an array of struct iovec */
    BUFFER_VECTOR_32, /* the same, with 32-bit pointers and sizes */
    BUFFER_UNKNOWN,   /* the description of the buffers is not paged in */
};

/* Where in user memory the bytes of a read or a write are. */
struct user_buffers {
    u64 address;
    u64 count;  /* of bytes, or of the vector's entries */
    u64 layout; /* enum buffer_layout */
};

/* A struct sockaddr in user memory. The process can change it, so it is no proof of a peer. */
struct user_sockaddr {
    u64 address; /* 0 if the call has none */
    u64 length;
};

/* The arguments of a cipher's function that encrypts one message. All addresses are user memory. */
struct seal_call {
    u64 key;
    u64 nonce;
    u64 associated, associated_len;
    u64 in, in_len;
    u64 extra, extra_len; /* more plaintext, which follows that at in */
    u64 out;
};

#define AT_FILE_POSITION (-1ULL)

struct operation {
    u32 type;                /* enum operation_type */
    u32 flags;               /* enum operation_flag */
    s64 result;              /* as the call returned it: a count or -errno. It is 0 on entry. */
    struct open_file source; /* where bytes come from */
    struct open_file target; /* where bytes go, or the file that the call is about */
    struct user_buffers buffers;
    struct user_sockaddr peer; /* the destination that the call names, or the sender of a read */
    u64 request;               /* the key in uring_requests, or 0 for a system call */
    u64 quiet_key;             /* read, open: see quiet.h */
    u64 stack_pointer;         /* of the calling thread, in user memory */
    u64 goroutine;             /* meaningless unless the program is written in Go */

    /* operation_begin() does not clear these. */
    union {
        struct {
            u64 offset; /* where in the source the bytes begin, or AT_FILE_POSITION */
            u64 length; /* what the call asks for: sendfile()'s bytes, or a batch's messages */
        };
        struct {
            u64 path; /* the addresses of strings: see read_passed_path() */
            u64 new_path;
        };
        u32 pid;     /* of the other process, in the caller's PID namespace */
        u64 session; /* the address of the TLS library's object */
        struct seal_call seal;
    };
};

SHARED_INLINE void operation_begin(struct operation *op)
{
    __builtin_memset(op, 0, offsetof(struct operation, stack_pointer));
}

/* Where in the source file a read or a copy begins. */
SHARED_INLINE u64 source_offset(const struct operation *op)
{
    const struct file *file = (const void *)op->source.file;
    return op->offset == AT_FILE_POSITION ? kernel_word(&file->f_pos) - op->result : op->offset;
}

/* Whether a write or a copy waits when its target has no room. */
SHARED_INLINE bool may_block(const struct operation *op)
{
    const struct file *file = (const void *)op->target.file;
    return !(op->flags & OP_DONT_WAIT) &&
           (op->request || !(BPF_CORE_READ(file, f_flags) & O_NONBLOCK));
}

/* Reads up to PATH_MAX bytes. A system call's path is in user memory, and a request's is a copy. */
SHARED_INLINE long read_passed_path(const struct operation *op, char *to, u64 address)
{
    return op->request ? bpf_probe_read_kernel_str(to, PATH_MAX, (const void *)address)
                       : bpf_probe_read_user_str(to, PATH_MAX, (const void *)address);
}

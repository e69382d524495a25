/*
 * Decodes the system calls that open, map, rename and connect, or that reach into another process.
 */
#include "hooks/syscall.h"

#define O_PATH 010000000
#define OPEN_FLAGS_END 040000000

#define PROT_WRITE 0x2
#define PROT_EXEC 0x4
#define MAP_SHARED 0x1
#define MAP_ANONYMOUS 0x20
#define MAP_DENYWRITE 0x800

/* The ioctls by which one file comes to share another's blocks. */
#define FICLONE 0x40049409
#define FICLONERANGE 0x4020940d

#define PTRACE_PEEKTEXT 1
#define PTRACE_PEEKDATA 2
#define PTRACE_POKETEXT 4
#define PTRACE_POKEDATA 5

/* openat2() has a pointer in the place of the flags, and a pointer is larger than any flags. */
SHARED_INLINE enum operation_type decode_open(struct operation *op, u64 path, u64 flags)
{
    op->path = path;
    if (op->result >= 0)
        op->target = open_file_of(op->result);
    if (flags < OPEN_FLAGS_END && flags & O_PATH)
        op->flags |= OP_RESOLVES_ONLY;
    return OP_OPEN;
}

SHARED_INLINE enum operation_type decode_connect(struct operation *op, u32 fd, u64 address,
                                                 u32 length)
{
    op->target = open_file_of(fd);
    op->peer = (struct user_sockaddr){address, length};
    return OP_CONNECT;
}

SHARED_INLINE enum operation_type decode_map(struct operation *op, u64 protection, u64 flags,
                                             u32 fd)
{
    if (flags & MAP_ANONYMOUS)
        return OP_NONE;
    op->source = open_file_of(fd);
    if (protection & PROT_WRITE && flags & MAP_SHARED)
        op->target = op->source;
    op->flags |= protection & PROT_EXEC ? OP_EXECUTABLE : 0;
    op->flags |= flags & MAP_DENYWRITE ? OP_BY_LOADER : 0;
    return OP_MAP;
}

/* The argument of FICLONERANGE. */
struct clone_range {
    s64 source_fd;
    u64 offset;
    u64 length; /* 0 is up to the end */
};

/* A clone becomes a copy whose result is the number of bytes that are shared. */
SHARED_INLINE enum operation_type decode_ioctl(struct operation *op, u32 fd, u32 request,
                                               u64 argument)
{
    if (request != FICLONE && request != FICLONERANGE)
        return OP_NONE;
    struct clone_range range = {.source_fd = argument};
    if (request == FICLONERANGE &&
        bpf_probe_read_user(&range, sizeof(range), (const void *)argument)) {
        count_loss(LOSS_UNREADABLE);
        return OP_NONE;
    }
    op->flags |= OP_CLONES;
    op->source = open_file_of(range.source_fd);
    op->target = open_file_of(fd);
    op->offset = range.offset;
    const struct inode *source = inode_of(op->source.file);
    op->result = range.length ?: BPF_CORE_READ(source, i_size) - range.offset;
    return OP_COPY;
}

SHARED_INLINE enum operation_type decode_rename(struct operation *op, u64 path, u64 new_path)
{
    op->path = path;
    op->new_path = new_path;
    return OP_RENAME;
}

SHARED_INLINE enum operation_type decode_socket(struct operation *op, u32 family)
{
    if (family != AF_UNIX)
        return OP_NONE;
    op->target = open_file_of(op->result);
    return OP_UNIX_SOCKET;
}

SHARED_INLINE enum operation_type decode_socket_pair(struct operation *op, u32 family, u64 address)
{
    u32 pair[2];
    if (family != AF_UNIX)
        return OP_NONE;
    if (bpf_probe_read_user(pair, sizeof(pair), (const void *)address)) {
        count_loss(LOSS_UNREADABLE);
        return OP_NONE;
    }
    op->target = open_file_of(pair[0]);
    op->source = open_file_of(pair[1]);
    return OP_UNIX_SOCKET;
}

/* A call that moves no bytes succeeds without any right to the other process. */
SHARED_INLINE enum operation_type decode_memory_access(struct operation *op, u32 pid,
                                                       enum operation_type type)
{
    op->pid = pid;
    return op->result ? type : OP_NONE;
}

SHARED_INLINE enum operation_type decode_ptrace(struct operation *op, u64 request, u32 pid)
{
    op->pid = pid;
    if (request == PTRACE_PEEKTEXT || request == PTRACE_PEEKDATA)
        return OP_MEMORY_READ;
    return request == PTRACE_POKETEXT || request == PTRACE_POKEDATA ? OP_MEMORY_WRITE : OP_NONE;
}

SHARED_INLINE enum operation_type decode_success(struct operation *op,
                                                 const struct raw_syscall *call)
{
    const u64 *args = call->args;
    switch (call->group) {
    case CALL_MMAP:
        return decode_map(op, args[2], args[3], args[4]);
    case CALL_IOCTL:
        return decode_ioctl(op, args[0], args[1], args[2]);
    case CALL_RENAME:
        return decode_rename(op, args[0], args[1]);
    case CALL_RENAMEAT:
        return decode_rename(op, args[1], args[3]);
    case CALL_SOCKET:
        return decode_socket(op, args[0]);
    case CALL_SOCKETPAIR:
        return decode_socket_pair(op, args[0], args[3]);
    case CALL_BIND:
        op->target = open_file_of(args[0]);
        return OP_BIND;
    case CALL_PROCESS_READ:
        return decode_memory_access(op, args[0], OP_MEMORY_READ);
    case CALL_PROCESS_WRITE:
        return decode_memory_access(op, args[0], OP_MEMORY_WRITE);
    case CALL_PTRACE:
        return decode_ptrace(op, args[0], args[1]);
    case CALL_IO_SUBMIT:
        return OP_ASYNC_IO;
    default:
        return OP_NONE;
    }
}

/* An attempt to open or to connect is of interest even if it fails. Other calls must succeed. */
__noinline enum operation_type decode_control(struct hook_scratch *s)
{
    if (!s)
        return OP_NONE;
    const struct raw_syscall *call = raw_syscall_of(s);
    const u64 *args = call->args;
    switch (call->group) {
    case CALL_OPEN:
        return decode_open(&s->op, args[0], args[1]);
    case CALL_OPENAT:
        return decode_open(&s->op, args[1], args[2]);
    case CALL_FOREIGN:
        return s->op.result == -ENOSYS ? OP_NONE : OP_FOREIGN_CALL;
    case CALL_CONNECT:
        return decode_connect(&s->op, args[0], args[1], args[2]);
    default:
        return s->op.result >= 0 ? decode_success(&s->op, call) : OP_NONE;
    }
}

/* Decodes the system calls that move bytes: writes, copies between descriptors, and reads. */
#include "hooks/syscall.h"

#define MSG_PEEK 0x2
#define MSG_TRUNC 0x20
#define MSG_DONTWAIT 0x40

/* The words of struct msghdr, and of struct mmsghdr around it. */
enum {
    MSG_NAME,
    MSG_NAMELEN,
    MSG_IOV,
    MSG_IOVLEN,
    MSG_WORDS_READ,
    MMSG_LEN = 7,
    MMSG_WORDS,
};

SHARED_INLINE u32 read_user_u32(u64 address)
{
    u32 value = 0;
    bpf_probe_read_user(&value, sizeof(value), (const void *)address);
    return value;
}

SHARED_INLINE struct user_buffers vector_at(const struct raw_syscall *call, u64 address, u64 count)
{
    return (struct user_buffers){address, count, call->compat ? BUFFER_VECTOR_32 : BUFFER_VECTOR};
}

/* Takes the buffers and the peer from the struct msghdr at this address. */
__noinline int decode_message(struct hook_scratch *s, u64 header)
{
    if (!s)
        return 0;
    struct raw_syscall *call = raw_syscall_of(s);
    const u32 *narrow = call->narrow_words;
    const u64 *wide = call->words;
    long err;
    if (call->compat) {
        err = bpf_probe_read_user(call->words, MSG_WORDS_READ * sizeof(u32), (const void *)header);
        s->op.peer = (struct user_sockaddr){narrow[MSG_NAME], narrow[MSG_NAMELEN]};
        s->op.buffers = vector_at(call, narrow[MSG_IOV], narrow[MSG_IOVLEN]);
    } else {
        err = bpf_probe_read_user(call->words, MSG_WORDS_READ * sizeof(u64), (const void *)header);
        s->op.peer = (struct user_sockaddr){wide[MSG_NAME], (u32)wide[MSG_NAMELEN]};
        s->op.buffers = vector_at(call, wide[MSG_IOV], wide[MSG_IOVLEN]);
    }
    if (err)
        s->op.buffers.layout = BUFFER_UNKNOWN;
    return 0;
}

__noinline int decode_batched_message(struct hook_scratch *s, u32 index)
{
    if (!s)
        return 0;
    const struct raw_syscall *call = raw_syscall_of(s);
    u64 word_size = call->compat ? sizeof(u32) : sizeof(u64);
    u64 header = call->args[1] + (u64)index * MMSG_WORDS * word_size;
    if (s->op.type == OP_READ)
        s->op.result = read_user_u32(header + MMSG_LEN * word_size);
    return decode_message(s, header);
}

SHARED_INLINE void decode_send_flags(struct operation *op, u64 flags)
{
    op->flags |= flags & MSG_DONTWAIT ? OP_DONT_WAIT : 0;
}

__noinline enum operation_type decode_write(struct hook_scratch *s)
{
    if (!s)
        return OP_NONE;
    const struct raw_syscall *call = raw_syscall_of(s);
    struct operation *op = &s->op;
    const u64 *args = call->args;
    op->target = open_file_of(args[0]);
    switch (call->group) {
    case CALL_WRITE: /* (fd, bytes, length) */
        op->buffers = (struct user_buffers){args[1], args[2], BUFFER_SINGLE};
        break;
    case CALL_WRITEV: /* (fd, vector, count) */
        op->buffers = vector_at(call, args[1], args[2]);
        break;
    case CALL_SENDTO: /* (fd, bytes, length, flags, address, address_length) */
        op->buffers = (struct user_buffers){args[1], args[2], BUFFER_SINGLE};
        op->peer = (struct user_sockaddr){args[4], (u32)args[5]};
        decode_send_flags(op, args[3]);
        break;
    case CALL_SENDMSG: /* (fd, header, flags) */
        decode_message(s, args[1]);
        decode_send_flags(op, args[2]);
        break;
    default: /* sendmmsg(fd, headers, count, flags) */
        op->flags |= OP_BATCHED;
        op->length = (u32)args[2];
    }
    return OP_WRITE;
}

/* A copy takes its offset by address, and has moved it past the copied bytes when it returns. */
SHARED_INLINE u64 copy_offset(const struct raw_syscall *call, u64 address, s64 result)
{
    u64 offset = 0;
    if (!address)
        return AT_FILE_POSITION;
    if (call->compat)
        return read_user_u32(address) - result;
    bpf_probe_read_user(&offset, sizeof(offset), (const void *)address);
    return offset - result;
}

SHARED_INLINE enum operation_type decode_copy(struct operation *op, const struct raw_syscall *call)
{
    const u64 *args = call->args;
    u64 from = args[0], to = args[1], offset_address = 0; /* tee(from, to) */
    op->length = 0;
    if (call->group == CALL_SENDFILE) { /* (to, from, offset, length) */
        to = args[0];
        from = args[1];
        offset_address = args[2];
        op->length = args[3];
    } else if (call->group == CALL_SPLICE) { /* (from, offset, to) */
        offset_address = args[1];
        to = args[2];
    }
    op->offset = copy_offset(call, offset_address, op->result);
    op->source = open_file_of(from);
    op->target = open_file_of(to);
    return OP_COPY;
}

SHARED_INLINE void decode_receive_flags(struct operation *op, u64 flags)
{
    op->flags |= (flags & MSG_PEEK ? OP_PEEKS : 0) | (flags & MSG_TRUNC ? OP_TRUNCATES : 0);
}

SHARED_INLINE enum operation_type decode_read(struct hook_scratch *s,
                                              const struct raw_syscall *call)
{
    struct operation *op = &s->op;
    const u64 *args = call->args;
    op->source = open_file_of(args[0]);
    op->offset = AT_FILE_POSITION;
    switch (call->group) {
    case CALL_PREAD: /* (fd, bytes, length, offset) */
        op->offset = args[3];
        /* fall through */
    case CALL_READ:
        op->buffers = (struct user_buffers){args[1], args[2], BUFFER_SINGLE};
        break;
    case CALL_PREADV: /* (fd, vector, count, offset), where -1 means the file's position too */
        op->offset = args[3];
        /* fall through */
    case CALL_READV:
        op->buffers = vector_at(call, args[1], args[2]);
        break;
    case CALL_RECVFROM: /* (fd, bytes, length, flags, address, pointer to the address's length) */
        op->buffers = (struct user_buffers){args[1], args[2], BUFFER_SINGLE};
        op->peer = (struct user_sockaddr){args[4], args[4] ? read_user_u32(args[5]) : 0};
        decode_receive_flags(op, args[3]);
        break;
    case CALL_RECVMSG: /* (fd, header, flags) */
        decode_message(s, args[1]);
        decode_receive_flags(op, args[2]);
        break;
    default: /* recvmmsg(fd, headers, count, flags) */
        op->flags |= OP_BATCHED;
        decode_receive_flags(op, args[3]);
    }
    return OP_READ;
}

__noinline enum operation_type decode_transfer(struct hook_scratch *s)
{
    if (!s)
        return OP_NONE;
    const struct raw_syscall *call = raw_syscall_of(s);
    if (call->group <= CALL_TEE)
        return decode_copy(&s->op, call);
    return s->op.result >= 0 ? decode_read(s, call) : OP_NONE;
}

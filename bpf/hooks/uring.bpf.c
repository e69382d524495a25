/*
 * The tracepoints of io_uring. A request is handled as the system call that would do the same: its
 * submission is the entry, and its completion is the return. One that has no such call, or whose
 * file or bytes cannot be found, is a blind spot.
 */
#include "hooks/arch.h"
#include "hooks/handover.h"
#include "lib/file.h"
#include "observe/process.h"

/* From enum io_uring_op. */
enum uring_opcode {
    URING_READV = 1,
    URING_WRITEV = 2,
    URING_SENDMSG = 9,
    URING_RECVMSG = 10,
    URING_CONNECT = 16,
    URING_OPENAT = 18,
    URING_READ = 22,
    URING_WRITE = 23,
    URING_SEND = 26,
    URING_RECV = 27,
    URING_OPENAT2 = 28,
    URING_OPCODES,
};

/*
 * The operations whose system calls are of no interest either: NOP, FSYNC, POLL_ADD, POLL_REMOVE,
 * SYNC_FILE_RANGE, TIMEOUT, TIMEOUT_REMOVE, ACCEPT, ASYNC_CANCEL, LINK_TIMEOUT, FALLOCATE, CLOSE,
 * STATX, FADVISE, MADVISE, EPOLL_CTL, SHUTDOWN, UNLINKAT and MKDIRAT.
 */
#define HARMLESS_OPCODES                                                                  \
    (1 << 0 | 1 << 3 | 1 << 6 | 1 << 7 | 1 << 8 | 1 << 11 | 1 << 12 | 1 << 13 | 1 << 14 | \
     1 << 15 | 1 << 17 | 1 << 19 | 1 << 21 | 1 << 24 | 1 << 25 | 1 << 29 | 1ULL << 34 |   \
     1ULL << 36 | 1ULL << 37)

/*
 * A request's lowest flags are those of its submission entry. With these, it names a registered
 * file, waits for all earlier requests, lets the kernel pick its buffer, or has no completion.
 */
#define UNFOLLOWED_FLAGS (1 << 0 | 1 << 1 | 1 << 5 | 1 << 6)

static const u8 calls[URING_OPCODES] = {
    [URING_READV] = CALL_PREADV,    [URING_WRITEV] = CALL_WRITEV,   [URING_SENDMSG] = CALL_SENDMSG,
    [URING_RECVMSG] = CALL_RECVMSG, [URING_CONNECT] = CALL_CONNECT, [URING_OPENAT] = CALL_OPEN,
    [URING_READ] = CALL_PREAD,      [URING_WRITE] = CALL_WRITE,     [URING_SEND] = CALL_SENDTO,
    [URING_RECV] = CALL_RECVFROM,   [URING_OPENAT2] = CALL_OPEN,
};

/* All zeros, and too large for the stack. */
const u64 empty_request[sizeof(struct uring_request) / 8] = {};

/* Each of these fills in a call's arguments after the first, and returns whether it could. */

SHARED_INLINE bool translate_transfer(const struct io_rw *transfer, u64 *args)
{
    args[1] = BPF_CORE_READ(transfer, addr);
    args[2] = BPF_CORE_READ(transfer, len);
    args[3] = BPF_CORE_READ(transfer, kiocb.ki_pos);
    return true;
}

SHARED_INLINE bool translate_message(const struct io_kiocb *kernel, u32 group, u64 *args)
{
    const struct io_sr_msg *message = (const void *)kernel;
    bool has_header = group == CALL_SENDMSG || group == CALL_RECVMSG;
    u32 flags = BPF_CORE_READ(message, msg_flags);
    args[1] = (u64)BPF_CORE_READ(message, buf);
    args[2] = has_header ? flags : (u32)BPF_CORE_READ(message, len);
    args[3] = flags;
    if (group != CALL_SENDTO)
        return true;
    if (bpf_core_field_exists(message->addr)) {
        args[4] = (u64)BPF_CORE_READ(message, addr);
        args[5] = BPF_CORE_READ(message, addr_len);
        return true;
    }
    const struct io_async_msghdr *header = BPF_CORE_READ(kernel, async_data);
    return !BPF_CORE_READ(header, msg.msg_name);
}

SHARED_INLINE bool translate_connect(const struct io_connect *connect, u64 *args)
{
    args[1] = (u64)BPF_CORE_READ(connect, addr);
    args[2] = BPF_CORE_READ(connect, addr_len);
    return true;
}

/* An open into a slot among the registered files makes no descriptor. */
SHARED_INLINE bool translate_open(const struct io_open *open, struct uring_request *request)
{
    long size = bpf_probe_read_kernel_str(request->path, NAME_MAX, uring_open_path(open));
    request->call.args[0] = (u64)request->path;
    request->call.args[1] = BPF_CORE_READ(open, how.flags);
    request->file = 0;
    return size > 0 && size < NAME_MAX && !BPF_CORE_READ(open, file_slot);
}

SHARED_INLINE bool translate(const struct io_kiocb *kernel, struct uring_request *request)
{
    struct raw_syscall *call = &request->call;
    call->compat = in_compat_syscall(bpf_get_current_task_btf());
    call->args[0] = (u32)BPF_CORE_READ(kernel, cqe.fd);
    request->file = file_of(call->args[0]);
    switch (call->group) {
    case CALL_OPEN:
        return translate_open((const void *)kernel, request);
    case CALL_CONNECT:
        return translate_connect((const void *)kernel, call->args);
    case CALL_SENDTO:
    case CALL_SENDMSG:
    case CALL_RECVFROM:
    case CALL_RECVMSG:
        return translate_message(kernel, call->group, call->args);
    default:
        return translate_transfer((const void *)kernel, call->args);
    }
}

/* A write that is linked to an earlier request may send bytes which that one has yet to read. */
SHARED_INLINE bool can_follow(const struct io_kiocb *kernel, enum syscall_group group)
{
    u8 flags = 0;
    bpf_core_read(&flags, sizeof(flags), &kernel->flags);
    return group != CALL_NONE && !(flags & UNFOLLOWED_FLAGS) &&
           (group > CALL_LAST_WRITE || !BPF_CORE_READ(kernel, ctx, submit_state.link.head));
}

/* Returns the request's group, which is CALL_IO_SUBMIT if it cannot be followed. */
__noinline enum syscall_group add_uring_request(u64 key, u32 opcode, u32 process)
{
    const struct io_kiocb *kernel = (const void *)key;
    enum syscall_group group =
        opcode < URING_OPCODES ? calls[at_most(opcode, URING_OPCODES - 1)] : CALL_NONE;
    if (!can_follow(kernel, group) ||
        bpf_map_update_elem(&uring_requests, &key, empty_request, BPF_ANY))
        return CALL_IO_SUBMIT;
    struct uring_request *request = bpf_map_lookup_elem(&uring_requests, &key);
    if (!request)
        return CALL_IO_SUBMIT;
    request->call.group = group;
    request->opcode = opcode;
    request->process = process;
    if (translate(kernel, request))
        return group;
    bpf_map_delete_elem(&uring_requests, &key);
    return CALL_IO_SUBMIT;
}

SHARED_INLINE int hand_over_blind_spot(void *context, enum handover_slot slot)
{
    return hand_over(context, slot, (struct handover){.group = CALL_IO_SUBMIT, .returned = true});
}

/* User space picks the tracepoint, which was io_uring_submit_sqe before Linux 6.4. */
SEC("raw_tp")
int on_uring_request(u64 *args)
{
    struct tracked_process *p = current_process();
    if (!p)
        return 0;
    const struct io_kiocb *kernel = (const void *)args[0];
    u8 opcode = BPF_CORE_READ(kernel, opcode);
    if (opcode < 64 && HARMLESS_OPCODES >> opcode & 1)
        return 0;
    enum syscall_group group = add_uring_request(args[0], opcode, p->key);
    if (group == CALL_IO_SUBMIT)
        return hand_over_blind_spot(args, FROM_SUBMISSION);
    return group > CALL_LAST_TRANSFER
               ? 0
               : hand_over(args, FROM_SUBMISSION,
                           (struct handover){.request = args[0], .group = group});
}

/* The kernel looks a descriptor up when it issues the request, and the handler does so now. */
SHARED_INLINE bool kept_its_file(const struct io_kiocb *kernel, const struct uring_request *request)
{
    return request->call.group == CALL_OPEN || ((u64)BPF_CORE_READ(kernel, file) == request->file &&
                                                file_of(request->call.args[0]) == request->file);
}

SEC("raw_tp")
int on_uring_completion(u64 *args)
{
    u64 key = args[1];
    const struct uring_request *request = bpf_map_lookup_elem(&uring_requests, &key);
    if (!request)
        return 0;
    const struct io_kiocb *kernel = (const void *)key;
    s32 result = BPF_CORE_READ(kernel, cqe.res);
    /* Once a process has exited, a kernel thread completes its requests. */
    bool is_own = request->process == bpf_get_current_pid_tgid() >> 32;
    bool is_same = request->opcode == BPF_CORE_READ(kernel, opcode);
    if (is_own && is_same && (result < 0 || kept_its_file(kernel, request)))
        return hand_over(
            args, FROM_COMPLETION,
            (struct handover){
                .result = result, .request = key, .group = request->call.group, .returned = true});

    bool has_unscanned =
        request->call.group <= CALL_LAST_WRITE && result > (s64)request->write.scanned;
    bpf_map_delete_elem(&uring_requests, &key);
    if (is_same && !is_own && has_unscanned)
        count_loss(LOSS_UNREADABLE);
    return is_same && is_own ? hand_over_blind_spot(args, FROM_COMPLETION) : 0;
}

/* A completion that finds the ring full does not pass the tracepoint above. */
SEC("raw_tp")
int on_uring_overflow(u64 *args)
{
    return hand_over_blind_spot(args, FROM_OVERFLOW);
}

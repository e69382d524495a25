/*
 * The programs that handle a system call, or a request of io_uring: see handover.h. They decode it
 * into an operation, and dispatch that. There are two, so that two processors can verify them.
 */
#include "hooks/arch.h"
#include "hooks/handover.h"
#include "hooks/syscall.h"
#include "lib/quiet.h"
#include "observe/dispatch.h"
#include "observe/getenv.h"
#include "observe/process.h"
#include "observe/sweep.h"

/* sendmmsg() takes no more messages than this. */
#define SENT_MESSAGES_MAX 1024

/* The old way to every socket call on i386: a number, and the arguments in memory. */
SHARED_INLINE void unpack_socketcall(struct raw_syscall *call, s64 result)
{
    long err = bpf_probe_read_user(call->narrow_words, sizeof(call->narrow_words),
                                   (const void *)call->args[1]);
    if (err && result >= 0)
        count_loss(LOSS_UNREADABLE);
    for (int i = 0; i < 6; i++)
        call->args[i] = call->narrow_words[i];
}

/* Takes the call from the registers or from its request, and begins its operation. */
SHARED_INLINE void load_call(struct hook_scratch *s, const struct handover *seen)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct pt_regs *regs = (const void *)bpf_task_pt_regs(task);
    struct raw_syscall *call = raw_syscall_of(s);
    operation_begin(&s->op);
    s->op.flags = seen->returned ? OP_RETURNED : 0;
    s->op.result = seen->result;
    s->op.request = seen->request;
    s->op.quiet_key = seen->quiet_key;
    s->op.stack_pointer = STACK_POINTER(regs);
    s->op.goroutine = GOROUTINE(regs);

    const struct uring_request *request = find_uring_request(&s->op);
    if (request) {
        *call = request->call;
        return;
    }
    call->group = seen->group;
    call->compat = in_compat_syscall(task);
    syscall_args(regs, call->compat, call->args);
    if (seen->by_socketcall)
        unpack_socketcall(call, seen->result);
}

/* Returns the scratch, with the call loaded, or NULL. *process is NULL only on an entry. */
SHARED_INLINE struct hook_scratch *begin_call(struct tracked_process **process)
{
    const struct handover *seen = take_over();
    struct tracked_process *p = *process = seen ? current_process() : NULL;
    note_thread(p);
    if (!seen || (!p && (seen->returned || !is_untracked_under_enforcement())))
        return NULL;
    struct hook_scratch *s = scratch_acquire();
    if (s && p)
        catch_up_on_getenv(s, p);
    if (s)
        load_call(s, seen);
    return s;
}

SHARED_INLINE void end_call(const struct hook_scratch *s)
{
    u64 request = s->op.request;
    if (request && s->op.flags & OP_RETURNED)
        bpf_map_delete_elem(&uring_requests, &request);
    sweep_if_due();
}

static long send_message(u32 index, struct loop_context *loop)
{
    decode_batched_message(loop->s, index);
    observe_batched_write(loop->s, loop->p);
    return LOOP_ON;
}

SHARED_INLINE void send_batch(struct hook_scratch *s, struct tracked_process *p)
{
    struct loop_context loop = {.s = s, .p = p};
    s64 messages = s->op.flags & OP_RETURNED ? s->op.result : (s64)s->op.length;
    if (begin_write_batch(s, p) && messages > 0)
        bpf_loop(min(messages, SENT_MESSAGES_MAX), send_message, &loop, 0);
}

SEC("image/raw_tp")
int handle_write(void *context _unused_)
{
    struct tracked_process *p;
    _released_ struct hook_scratch *s = begin_call(&p);
    if (!s)
        return 0;
    s->op.type = decode_write(s);
    if (!p)
        deny_untracked(s);
    else if (s->op.flags & OP_BATCHED)
        send_batch(s, p);
    else
        dispatch_write(s, p);
    end_call(s);
    return 0;
}

static long receive_message(u32 index, struct loop_context *loop)
{
    decode_batched_message(loop->s, index);
    observe_reply(loop->s, loop->p);
    return LOOP_ON;
}

SHARED_INLINE void receive_batch(struct hook_scratch *s, struct tracked_process *p)
{
    struct loop_context loop = {.s = s, .p = p};
    if (observe_read(s, p))
        bpf_loop(s->op.result, receive_message, &loop, 0);
}

SEC("image/raw_tp")
int handle_other(void *context _unused_)
{
    struct tracked_process *p;
    _released_ struct hook_scratch *s = begin_call(&p);
    if (!s)
        return 0;
    s->op.type =
        raw_syscall_of(s)->group <= CALL_LAST_TRANSFER ? decode_transfer(s) : decode_control(s);
    if (!p)
        deny_untracked(s);
    else if (s->op.flags & OP_BATCHED)
        receive_batch(s, p);
    else
        dispatch_other(s, p);
    end_call(s);
    return 0;
}

/* The tracepoints on system calls. They decode a call into an operation, and dispatch that. */
#include "hooks/syscall.h"

#include "hooks/arch.h"
#include "observe/dispatch.h"
#include "observe/getenv.h"
#include "observe/process.h"
#include "observe/sweep.h"

#include <bpf/bpf_tracing.h>

/* sendmmsg() takes no more messages than this. */
#define SENT_MESSAGES_MAX 1024

/* Most calls are of no interest in either ABI, and end here with two loads. */
SHARED_INLINE enum syscall_group classify(u64 number)
{
    barrier_var(number);
    if (number >= CALL_NUMBERS)
        return CALL_NONE;
    u8 native = settings.native_calls[number], compat = settings.compat_calls[number];
    if (!(native | compat))
        return CALL_NONE;
    return in_compat_syscall(bpf_get_current_task_btf()) ? compat : native;
}

/* The old way to every socket call on i386: a number, and the arguments in memory. */
SHARED_INLINE void unpack_socketcall(struct raw_syscall *call, s64 result)
{
    call->group = settings.socketcalls[at_most(call->args[0], SOCKETCALL_NUMBERS - 1)];
    long err = bpf_probe_read_user(call->narrow_words, sizeof(call->narrow_words),
                                   (const void *)call->args[1]);
    if (err && call->group != CALL_NONE && result >= 0)
        count_loss(LOSS_UNREADABLE);
    for (int i = 0; i < 6; i++)
        call->args[i] = call->narrow_words[i];
}

/* Takes the call from the registers, and begins its operation. */
SHARED_INLINE void load_call(struct hook_scratch *s, const struct pt_regs *regs,
                             enum syscall_group group, s64 result)
{
    struct raw_syscall *call = raw_syscall_of(s);
    operation_begin(&s->op);
    s->op.result = result;
    s->op.stack_pointer = STACK_POINTER(regs);
    s->op.goroutine = GOROUTINE(regs);
    call->group = group;
    call->compat = in_compat_syscall(bpf_get_current_task_btf());
    syscall_args(regs, call->compat, call->args);
    if (group == CALL_SOCKETCALL)
        unpack_socketcall(call, result);
}

static long send_message(u32 index, struct loop_context *loop)
{
    decode_batched_message(loop->s, index);
    observe_batched_write(loop->s, loop->p);
    return LOOP_ON;
}

SHARED_INLINE void send_batch(struct hook_scratch *s, struct tracked_process *p, u64 messages)
{
    struct loop_context loop = {.s = s, .p = p};
    if (begin_write_batch(s, p))
        bpf_loop(min(messages, SENT_MESSAGES_MAX), send_message, &loop, 0);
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

SEC("tp_btf/sys_enter")
int BPF_PROG(on_syscall_entry, struct pt_regs *regs, long number)
{
    enum syscall_group group = classify((u32)number);
    if (group == CALL_NONE || group > CALL_LAST_ON_ENTRY)
        return 0;
    struct tracked_process *p = current_process();
    _released_ struct hook_scratch *s =
        p || is_untracked_under_enforcement() ? scratch_acquire() : NULL;
    if (!s)
        return 0;

    if (p)
        catch_up_on_getenv(s, p);
    load_call(s, regs, group, 0);
    s->op.type = decode_transfer(s);
    if (s->op.type == OP_NONE)
        return 0;
    if (!p)
        deny_untracked(s);
    else if (s->op.flags & OP_BATCHED)
        send_batch(s, p, s->op.length);
    else
        dispatch_entry(s, p);
    return 0;
}

SHARED_INLINE void handle_return(struct hook_scratch *s, struct tracked_process *p)
{
    s->op.flags = OP_RETURNED;
    s->op.type =
        raw_syscall_of(s)->group <= CALL_LAST_TRANSFER ? decode_transfer(s) : decode_control(s);
    if (!(s->op.flags & OP_BATCHED))
        dispatch_return(s, p);
    else if (s->op.type == OP_WRITE)
        send_batch(s, p, s->op.result > 0 ? s->op.result : 0);
    else
        receive_batch(s, p);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_syscall_return, struct pt_regs *regs, long result)
{
    u32 number = syscall_number(regs);
    enum syscall_group group = classify(number);
    if (group == CALL_NONE && (!is_foreign_syscall(number) || result == -ENOSYS))
        return 0;
    struct tracked_process *p = current_process();
    _released_ struct hook_scratch *s = p ? scratch_acquire() : NULL;
    if (!s)
        return 0;

    catch_up_on_getenv(s, p);
    if (group == CALL_NONE) {
        report_blind_spot(s, p, BLIND_ABI);
    } else {
        load_call(s, regs, group, result);
        handle_return(s, p);
    }
    sweep_if_due();
    return 0;
}

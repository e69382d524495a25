/*
 * The hooks that see system calls. They sort a call, and hand it over: see handover.h.
 *
 * A watch uses one of two sets. The tracepoints work on every kernel, but each system call on the
 * machine pays for them. The hooks on functions cost only the calls that credtrace needs to see.
 * They are templates, which user/sensor/ebpf/function_hooks.c loads once for each function.
 */
#include "hooks/arch.h"
#include "hooks/handover.h"
#include "lib/file.h"

/* Most calls are of no interest in either ABI, and end here with two loads. */
SHARED_INLINE enum syscall_group classify(u64 number)
{
    barrier_var(number);
    if (number >= CALL_NUMBERS)
        return is_foreign_syscall(number) ? CALL_FOREIGN : CALL_NONE;
    u8 native = settings.native_calls[number], compat = settings.compat_calls[number];
    if (!(native | compat))
        return CALL_NONE;
    return in_compat_syscall(bpf_get_current_task_btf()) ? compat : native;
}

/* Two calls stand for others, which their first argument tells. */
SHARED_INLINE enum syscall_group resolve(enum syscall_group group)
{
    struct task_struct *task = bpf_get_current_task_btf();
    u64 args[6];
    syscall_args((const void *)bpf_task_pt_regs(task), in_compat_syscall(task), args);
    if (group == CALL_SOCKETCALL)
        return settings.socketcalls[at_most(args[0], SOCKETCALL_NUMBERS - 1)];
    const struct file *pipe = (const void *)file_of(args[0]);
    return BPF_CORE_READ(pipe, f_mode) & FMODE_WRITE ? CALL_WRITEV : CALL_READV;
}

SHARED_INLINE int see_call(void *context, u32 number, bool returned, s64 result)
{
    enum syscall_group group = classify(number);
    bool by_socketcall = group == CALL_SOCKETCALL;
    if (by_socketcall || group == CALL_VMSPLICE)
        group = resolve(group);
    if (group == CALL_NONE || (!returned && group > CALL_LAST_ON_ENTRY))
        return 0;
    return hand_over(context, returned ? FROM_RETURN : FROM_ENTRY,
                     (struct handover){.result = result,
                                       .group = group,
                                       .returned = returned,
                                       .by_socketcall = by_socketcall});
}

/* The first argument of every hook here is the thread's struct pt_regs. */

SEC("raw_tp/sys_enter")
int on_syscall_entry(u64 *args)
{
    return see_call(args, args[1], false, 0);
}

SEC("raw_tp/sys_exit")
int on_syscall_return(u64 *args)
{
    return see_call(args, syscall_number(args[0]), true, args[1]);
}

SEC("template")
int on_call_entry(u64 *args)
{
    return see_call(args, syscall_number(args[0]), false, 0);
}

SEC("template")
int on_call_return(u64 *args)
{
    u64 result = 0;
    bpf_get_func_ret(args, &result);
    return see_call(args, syscall_number(args[0]), true, result);
}

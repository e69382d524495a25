/*
 * The hooks that see system calls. They sort a call, and hand it over: see handover.h.
 *
 * A watch uses one of two sets. The tracepoints work on every kernel, but each system call on the
 * machine pays for them. The hooks on functions cost only the calls that credtrace needs to see.
 * They are templates, which user/sensor/ebpf/function_hooks.c loads once for each function.
 */
#include "hooks/arch.h"
#include "hooks/handover.h"
#include "hooks/quiet_keys.h"
#include "lib/file.h"

/* Most calls are of no interest in either ABI, and end here with two loads. */
SHARED_INLINE enum syscall_group classify(u64 number, bool *is_compat)
{
    *is_compat = false;
    barrier_var(number);
    if (number >= CALL_NUMBERS)
        return is_foreign_syscall(number) ? CALL_FOREIGN : CALL_NONE;
    u8 native = settings.native_calls[number], compat = settings.compat_calls[number];
    if (!(native | compat))
        return CALL_NONE;
    *is_compat = in_compat_syscall(bpf_get_current_task_btf());
    return *is_compat ? compat : native;
}

SHARED_INLINE const struct pt_regs *current_registers(void)
{
    return (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* Two calls stand for others, which their first argument tells. */
SHARED_INLINE enum syscall_group resolve(enum syscall_group group, bool compat)
{
    u64 args[6];
    syscall_args(current_registers(), compat, args);
    if (group == CALL_SOCKETCALL)
        return settings.socketcalls[at_most(args[0], SOCKETCALL_NUMBERS - 1)];
    const struct file *pipe = (const void *)file_of(args[0]);
    return BPF_CORE_READ(pipe, f_mode) & FMODE_WRITE ? CALL_WRITEV : CALL_READV;
}

SHARED_INLINE u64 quiet_key_of(enum syscall_group group, s64 result)
{
    u64 args[6], thread = bpf_get_current_pid_tgid();
    if (*slot_of_thread(thread) != thread)
        return 0;
    syscall_args(current_registers(), false, args);
    if (group == CALL_OPENAT)
        return key_of_open(args[1], result);
    return key_of_read(args[0], group == CALL_PREAD ? args[3] : AT_FILE_POSITION, result);
}

SHARED_INLINE int see_call(void *context, u32 number, bool returned, s64 result)
{
    bool compat;
    enum syscall_group group = classify(number, &compat);
    bool by_socketcall = group == CALL_SOCKETCALL;
    if (by_socketcall || group == CALL_VMSPLICE)
        group = resolve(group, compat);
    if (group == CALL_NONE || (!returned && group > CALL_LAST_ON_ENTRY))
        return 0;
    bool may_be_quiet =
        !compat && (group == CALL_READ || group == CALL_PREAD || group == CALL_OPENAT);
    u64 key = returned && may_be_quiet ? quiet_key_of(group, result) : 0;
    if (is_quiet(key))
        return 0;
    if (group == CALL_RENAME || group == CALL_RENAMEAT)
        forget_quiet_names(); /* an unwatched process can rename a watched one's file too */
    return hand_over(context, returned ? FROM_RETURN : FROM_ENTRY,
                     (struct handover){.result = result,
                                       .quiet_key = key,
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

/* Where each processor keeps a system call's number and a function's arguments. */
#pragma once

#include "lib/kernel.h"

/* Keeps a load where it is: the verifier refuses a context pointer that was computed. */
#define REGISTER(expression)       \
    ({                             \
        u64 value_ = (expression); \
        barrier_var(value_);       \
        value_;                    \
    })

#define STACK_POINTER(regs) REGISTER((regs)->sp)

#if defined(__TARGET_ARCH_x86)

#define TS_COMPAT 0x2
#define X32_SYSCALL_BIT 0x40000000

SHARED_INLINE u32 syscall_number(u64 regs)
{
    return kernel_load(u32, &((const struct pt_regs *)regs)->orig_ax);
}

/* This depends on how the kernel was entered, since a 64-bit program can make 32-bit calls. */
SHARED_INLINE bool in_compat_syscall(const struct task_struct *task)
{
    return task->thread_info.status & TS_COMPAT;
}

SHARED_INLINE bool is_foreign_syscall(u32 number)
{
    return number >> 30 == X32_SYSCALL_BIT >> 30;
}

SHARED_INLINE bool is_foreign_program(void)
{
    return false;
}

SHARED_INLINE void syscall_args(const struct pt_regs *regs, bool compat, u64 args[6])
{
    if (compat) {
        args[0] = (u32)REGISTER(regs->bx);
        args[1] = (u32)REGISTER(regs->cx);
        args[2] = (u32)REGISTER(regs->dx);
        args[3] = (u32)REGISTER(regs->si);
        args[4] = (u32)REGISTER(regs->di);
        args[5] = (u32)REGISTER(regs->bp);
        return;
    }
    args[0] = REGISTER(regs->di);
    args[1] = REGISTER(regs->si);
    args[2] = REGISTER(regs->dx);
    args[3] = REGISTER(regs->r10);
    args[4] = REGISTER(regs->r8);
    args[5] = REGISTER(regs->r9);
}

#define C_ARG0(regs) REGISTER((regs)->di)

/* Reads a function's arguments at its entry. count must exceed the number passed in registers. */
SHARED_INLINE void c_args(const struct pt_regs *regs, u64 *args, u32 count)
{
    args[0] = REGISTER(regs->di);
    args[1] = REGISTER(regs->si);
    args[2] = REGISTER(regs->dx);
    args[3] = REGISTER(regs->cx);
    args[4] = REGISTER(regs->r8);
    args[5] = REGISTER(regs->r9);
    bpf_probe_read_user(args + 6, (count - 6) * sizeof(u64), (const u64 *)STACK_POINTER(regs) + 1);
}

#define GO_ARG0(regs) REGISTER((regs)->ax)
#define GO_ARG1(regs) REGISTER((regs)->bx)
#define GO_ARG2(regs) REGISTER((regs)->cx)
#define GOROUTINE(regs) REGISTER((regs)->r14)

#elif defined(__TARGET_ARCH_arm64)

#define TIF_32BIT 22

SHARED_INLINE u32 syscall_number(u64 regs)
{
    return kernel_load(u32, &((const struct pt_regs *)regs)->syscallno);
}

SHARED_INLINE bool in_compat_syscall(const struct task_struct *task)
{
    return task->thread_info.flags & 1 << TIF_32BIT;
}

SHARED_INLINE bool is_foreign_syscall(u32 number _unused_)
{
    return false;
}

/* There is no table of 32-bit Arm calls. */
SHARED_INLINE bool is_foreign_program(void)
{
    return in_compat_syscall(bpf_get_current_task_btf());
}

SHARED_INLINE void syscall_args(const struct pt_regs *regs, bool compat _unused_, u64 args[6])
{
    args[0] = regs->orig_x0;
    args[1] = regs->regs[1];
    args[2] = regs->regs[2];
    args[3] = regs->regs[3];
    args[4] = regs->regs[4];
    args[5] = regs->regs[5];
}

#define C_ARG0(context) REGISTER((context)->regs[0])

SHARED_INLINE void c_args(const struct pt_regs *regs, u64 *args, u32 count)
{
#pragma unroll
    for (int i = 0; i < 8; i++)
        args[i] = REGISTER(regs->regs[i]);
    bpf_probe_read_user(args + 8, (count - 8) * sizeof(u64), (const u64 *)STACK_POINTER(regs));
}

#define GO_ARG0 C_ARG0
#define GO_ARG1(context) REGISTER((context)->regs[1])
#define GO_ARG2(context) REGISTER((context)->regs[2])
#define GOROUTINE(context) REGISTER((context)->regs[28])

#else
#error "credtrace's eBPF sensor supports x86-64 and arm64"
#endif

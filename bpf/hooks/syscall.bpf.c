/* The attach points for system calls. They pick a handler, which knows nothing of tracepoints. */
#include "enforce/enforce.h"
#include "hooks/arch.h"
#include "lib/task.h"
#include "observe/copy.h"
#include "observe/memory.h"

#include <bpf/bpf_tracing.h>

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
SHARED_INLINE void unpack_socketcall(struct work *w)
{
    u32 args[6] = {};
    w->call = settings.socketcalls[at_most(w->args[0], SOCKETCALL_NUMBERS - 1)];
    bpf_probe_read_user(args, sizeof(args), (const void *)w->args[1]);
    for (int i = 0; i < 6; i++)
        w->args[i] = args[i];
}

SHARED_INLINE void load_call(struct work *w, const struct pt_regs *regs, enum syscall_group call)
{
    w->call = call;
    w->compat = in_compat_syscall(bpf_get_current_task_btf());
    w->goroutine = GOROUTINE(regs);
    w->address = 0;
    syscall_args(regs, w->compat, w->args);
    if (call == CALL_SOCKETCALL)
        unpack_socketcall(w);
    if (call == CALL_VMSPLICE) {
        const struct file *pipe = file_of(w->args[0]);
        w->call = BPF_CORE_READ(pipe, f_mode) & FMODE_WRITE ? CALL_WRITEV : CALL_READV;
    }
}

SHARED_INLINE void on_write(struct work *w, struct process *p)
{
    struct thread *thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL,
                                                 BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (settings.enforced_cgroup && w->returning)
        report_denial(w, p);
    if (!thread && settings.enforced_cgroup && !w->returning)
        deny_unwatched(w);
    if (!thread)
        count_loss(LOSS_NO_MEMORY);
    else if (w->returning)
        on_write_return(w, p, thread);
    else
        on_write_entry(w, p, thread);
    /* Few files have a device whose major number is 0, as those in /proc do. */
    if (thread && w->result > 0 && thread->channel.kind == CHANNEL_FILE &&
        thread->channel.id.device >> 20 == 0)
        on_proc_write(w, p);
}

/* Writes are seen on entry, so that a mark is in place before any reader wakes, and on return. */
SHARED_INLINE bool handle_write(struct work *w, struct process *p)
{
    switch (w->call) {
    case CALL_WRITE:
    case CALL_WRITEV:
    case CALL_SENDTO:
    case CALL_SENDMSG:
    case CALL_SENDMMSG:
        on_write(w, p);
        return true;
    case CALL_SENDFILE:
        on_copy(w, p, w->args[1], w->args[0]);
        return true;
    case CALL_SPLICE:
        on_copy(w, p, w->args[0], w->args[2]);
        return true;
    case CALL_TEE:
        on_copy(w, p, w->args[0], w->args[1]);
        return true;
    default:
        return false;
    }
}

/* A failure matters only where the attempt does. */
SHARED_INLINE bool handle_attempt(struct work *w, struct process *p)
{
    switch (w->call) {
    case CALL_OPEN:
        on_open(w, p, w->args[0]);
        return true;
    case CALL_OPENAT:
        on_open(w, p, w->args[1]);
        return true;
    case CALL_CONNECT:
        on_connect(w, p);
        if (settings.enforced_cgroup && w->result)
            report_denial(w, p);
        return true;
    default:
        return false;
    }
}

SHARED_INLINE void handle_success(struct work *w, struct process *p)
{
    u32 pair[2];
    switch (w->call) {
    case CALL_READ:
    case CALL_PREAD:
    case CALL_READV:
    case CALL_PREADV:
    case CALL_RECVFROM:
    case CALL_RECVMSG:
    case CALL_RECVMMSG:
        if (on_read(w, p, w->args[0]))
            report_replies(w, p);
        break;
    case CALL_MMAP:
        on_mmap(w, p);
        break;
    case CALL_IOCTL:
        if (((u32)w->args[1] == FICLONE || (u32)w->args[1] == FICLONERANGE) && unpack_clone(w))
            on_copy(w, p, w->args[2], w->args[0]);
        break;
    case CALL_RENAME:
        on_rename(w, p, w->args[0], w->args[1]);
        break;
    case CALL_RENAMEAT:
        on_rename(w, p, w->args[1], w->args[3]);
        break;
    case CALL_SOCKET:
        on_socket(w, p, w->result);
        break;
    case CALL_SOCKETPAIR:
        if (!bpf_probe_read_user(pair, sizeof(pair), (const void *)w->args[3])) {
            on_socket(w, p, pair[0]);
            on_socket(w, p, pair[1]);
        }
        break;
    case CALL_BIND:
        on_bind(w);
        break;
    case CALL_PROCESS_READ:
        /* Reading nothing succeeds without any right to. */
        if (w->result)
            on_memory_read(w, p, w->args[0]);
        break;
    case CALL_PROCESS_WRITE:
        if (w->result)
            on_memory_write(w, p, w->args[0]);
        break;
    case CALL_PTRACE:
        on_ptrace(w, p);
        break;
    case CALL_IO_SUBMIT:
        emit_blind_spot(w, p, BLIND_IO_URING);
        break;
    default:
        break;
    }
}

/* A process of the enforced cgroup that is not watched found the table of processes full. */
SHARED_INLINE bool found_no_room(void)
{
    return settings.enforced_cgroup && shared.losses[LOSS_PROCESS_TABLE] &&
           bpf_current_task_under_cgroup(&watched_cgroup, 0) == 1 &&
           !is_own_process(bpf_get_current_pid_tgid() >> 32);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(on_syscall_entry, struct pt_regs *regs, long number)
{
    enum syscall_group call = classify((u32)number);
    if (call == CALL_NONE || call > CALL_LAST_ON_ENTRY)
        return 0;
    struct process *p = watched_process();
    _released_ struct work *w = p || found_no_room() ? work_acquire() : NULL;
    if (!w)
        return 0;

    if (p)
        catch_up_on_getenv(w, p);
    load_call(w, regs, call);
    w->returning = false;
    w->result = 0;
    if (p)
        handle_write(w, p);
    else if (w->call <= CALL_LAST_ON_ENTRY)
        deny_unwatched(w);
    return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_syscall_return, struct pt_regs *regs, long result)
{
    u32 number = syscall_number(regs);
    enum syscall_group call = classify(number);
    if (call == CALL_NONE && (!is_foreign_syscall(number) || result == -ENOSYS))
        return 0;
    struct process *p = watched_process();
    _released_ struct work *w = p ? work_acquire() : NULL;
    if (!w)
        return 0;

    catch_up_on_getenv(w, p);
    load_call(w, regs, call);
    w->returning = true;
    w->result = result;
    if (call == CALL_NONE)
        emit_blind_spot(w, p, BLIND_ABI);
    else if (!handle_write(w, p) && !handle_attempt(w, p) && result >= 0)
        handle_success(w, p);
    if (shared.added_since_sweep >= SWEEP_AFTER)
        sweep_tables();
    return 0;
}

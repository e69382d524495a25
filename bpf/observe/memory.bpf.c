/* Reads of a process's environment or memory, and writes to its memory, which are not followed. */
#include "observe/memory.h"
#include "lib/task.h"

#define NAME_ENVIRON 0x006e6f7269766e65ULL /* "environ" and its NUL, as a word */
#define NAME_MEM 0x006d656dU

#define PTRACE_PEEKTEXT 1
#define PTRACE_PEEKDATA 2
#define PTRACE_POKETEXT 4
#define PTRACE_POKEDATA 5

SHARED_INLINE void report_memory_read(struct work *w, struct process *p, u32 target)
{
    if (target == p->pid || !is_news(p, mix(SOURCE_MEMORY, target), 0))
        return;
    event_begin(w, EVENT_READ);
    w->event.flags = EVENT_UNLEARNED;
    w->event.file.source = SOURCE_MEMORY;
    w->event.file.target_pid = target;
    emit_marking(w, p, 0);
}

/* The first eight bytes of the name of w->file. */
SHARED_INLINE u64 name_word(const struct work *w)
{
    const struct file *file = (const void *)w->file;
    u64 name = 0;
    bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
    return name;
}

/* The task that w->file, which is in procfs, is about, or NULL. */
SHARED_INLINE const struct task_struct *subject_of(const struct work *w)
{
    const struct proc_inode *inode =
        kernel_container_of(work_inode(w), struct proc_inode, vfs_inode);
    return task_of(BPF_CORE_READ(inode, pid));
}

/* w->file is in procfs. Returns whether it has begun an event for report_read(). */
__noinline int on_proc_read(struct work *w, struct process *p)
{
    if (!w || !p)
        return 0;
    u64 name = name_word(w);
    if (name != NAME_ENVIRON && (u32)name != NAME_MEM)
        return 0;
    const struct task_struct *task = subject_of(w);
    if (!task)
        return 0;
    u32 target = process_pid(task);
    if (name != NAME_ENVIRON) {
        report_memory_read(w, p, target);
        return 0;
    }

    begin_file_event(w, EVENT_READ, 0);
    w->event.file.source = SOURCE_ENVIRON;
    w->event.file.target_pid = target;
    return true;
}

/* The target is a number in the caller's PID namespace, which means nothing outside it. */
__noinline int on_memory_read(struct work *w, struct process *p, u32 target)
{
    if (!w || !p)
        return 0;
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct pid *own = BPF_CORE_READ(task, group_leader, thread_pid);
    u32 level = BPF_CORE_READ(own, level);
    if (target != pid_at_level(own, level))
        report_memory_read(w, p, level == shared.pid_level ? target : 0);
    return 0;
}

/* The call wrote to the file in its first argument, which may be in procfs. */
__noinline int on_proc_write(struct work *w, struct process *p)
{
    if (!w || !p)
        return 0;
    w->file = (u64)file_of(w->args[0]);
    const struct inode *inode = work_inode(w);
    if (BPF_CORE_READ(inode, i_sb, s_magic) != PROC_SUPER_MAGIC || (u32)name_word(w) != NAME_MEM)
        return 0;
    const struct task_struct *task = subject_of(w);
    return BPF_CORE_READ(task, tgid) != (int)p->key && emit_blind_spot(w, p, BLIND_MEMORY_WRITE);
}

__noinline int on_memory_write(struct work *w, struct process *p, u32 target)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    const struct pid *own = BPF_CORE_READ(task, group_leader, thread_pid);
    return target != pid_at_level(own, BPF_CORE_READ(own, level)) &&
           emit_blind_spot(w, p, BLIND_MEMORY_WRITE);
}

__noinline int on_ptrace(struct work *w, struct process *p)
{
    if (!w)
        return 0;
    if (w->args[0] == PTRACE_PEEKTEXT || w->args[0] == PTRACE_PEEKDATA)
        return on_memory_read(w, p, w->args[1]);
    if (w->args[0] == PTRACE_POKETEXT || w->args[0] == PTRACE_POKEDATA)
        return on_memory_write(w, p, w->args[1]);
    return 0;
}

/* See memory.h. */
#include "observe/memory.h"

#include "lib/file.h"
#include "lib/task.h"
#include "observe/blind_spot.h"
#include "observe/file.h"
#include "observe/mark.h"

/* "environ" and "mem", each with its NUL, as words. */
#define NAME_ENVIRON 0x006e6f7269766e65ULL
#define NAME_MEM 0x006d656dU

SHARED_INLINE void report_memory_read(struct hook_scratch *s, struct tracked_process *p, u32 target)
{
    if (target == p->pid || !is_first_report(p, mix(SOURCE_MEMORY, target)))
        return;
    event_begin(s, EVENT_READ);
    s->event.flags = EVENT_UNLEARNED;
    s->event.file.source = SOURCE_MEMORY;
    s->event.file.target_pid = target;
    emit_marking(s, p, FRESH_MARK);
}

/* The first eight bytes of a file's name. */
SHARED_INLINE u64 name_word(u64 address)
{
    const struct file *file = (const void *)address;
    u64 name = 0;
    bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
    return name;
}

/* The task that a file in procfs is about, or NULL. */
SHARED_INLINE const struct task_struct *task_behind(u64 file)
{
    const struct proc_inode *inode =
        kernel_container_of(inode_of(file), struct proc_inode, vfs_inode);
    return task_of(BPF_CORE_READ(inode, pid));
}

__noinline bool observe_proc_read(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !p)
        return false;
    u64 name = name_word(s->subject.file);
    if (name != NAME_ENVIRON && (u32)name != NAME_MEM)
        return false;
    const struct task_struct *task = task_behind(s->subject.file);
    if (!task)
        return false;
    u32 target = process_pid(task);
    if (name != NAME_ENVIRON) {
        report_memory_read(s, p, target);
        return false;
    }

    begin_file_event(s, EVENT_READ, 0);
    s->event.file.source = SOURCE_ENVIRON;
    s->event.file.target_pid = target;
    return true;
}

__noinline int observe_proc_write(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !p)
        return 0;
    u64 file = s->op.target.file;
    if (!is_in_procfs(inode_of(file)) || (u32)name_word(file) != NAME_MEM)
        return 0;
    const struct task_struct *task = task_behind(file);
    return BPF_CORE_READ(task, tgid) != (int)p->key && report_blind_spot(s, p, BLIND_MEMORY_WRITE);
}

SHARED_INLINE const struct pid *own_pid(void)
{
    const struct task_struct *task = current_task();
    return BPF_CORE_READ(task, group_leader, thread_pid);
}

/*
 * A pid of another PID namespace than credtrace's would mean nothing to user space, and goes as 0.
 */
__noinline int observe_memory_read(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !p)
        return 0;
    const struct pid *own = own_pid();
    u32 level = BPF_CORE_READ(own, level);
    if (s->op.pid != pid_at_level(own, level))
        report_memory_read(s, p, level == shared.pid_level ? s->op.pid : 0);
    return 0;
}

__noinline int observe_memory_write(struct hook_scratch *s, struct tracked_process *p)
{
    const struct pid *own = own_pid();
    return s && s->op.pid != pid_at_level(own, BPF_CORE_READ(own, level)) &&
           report_blind_spot(s, p, BLIND_MEMORY_WRITE);
}

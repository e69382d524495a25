/* See process.h. */
#include "observe/process.h"

#include "lib/cursor.h"
#include "lib/event.h"
#include "lib/file.h"
#include "lib/owner.h"
#include "lib/quiet.h"
#include "observe/file.h"

#define SANDBOX_DEPTH 16
#define MEMORY_DEVICES 1 /* the major number of /dev/null and its kin */

SHARED_INLINE struct tracked_process *process_of(const struct task_struct *task)
{
    u32 key = BPF_CORE_READ(task, tgid);
    return bpf_map_lookup_elem(&processes, &key);
}

/* Not inline, so that its large variable is not on the stack for long. parent may be NULL. */
__noinline bool track_process(u64 task_address, struct tracked_process *parent)
{
    const struct task_struct *task = (const void *)task_address;
    u32 key = BPF_CORE_READ(task, tgid);
    struct tracked_process process = {.key = key,
                                      .pid = process_pid(task),
                                      .start = process_start(task),
                                      .serial = mix(key, bpf_ktime_get_boot_ns())};
    if (parent) {
        process.mark = parent->mark;
        process.exec_cgroup = parent->exec_cgroup;
        process.last_unlearned = parent->last_unlearned;
        process.unread_variable = parent->unread_variable;
        process.inputs_watched = parent->inputs_watched;
        process.by_engine = parent->by_engine;
    }
    forget_quiet_reads(); /* an earlier process may have had the same ids */
    if (!bpf_map_update_elem(&processes, &key, &process, BPF_ANY))
        return true;
    count_loss(LOSS_PROCESS_TABLE);
    return false;
}

SHARED_INLINE struct tracked_process *add_process(const struct task_struct *task,
                                                  struct tracked_process *parent)
{
    return track_process((u64)task, parent) ? process_of(task) : NULL;
}

/* What the first process of a sandbox has as stdout and stderr leads out of it. */
__noinline int note_outputs(u64 task_address)
{
    const struct task_struct *task = (const void *)task_address;
    u64 cgroup = task_cgroup(task);

#pragma nounroll
    for (u32 fd = 1; fd <= 2; fd++) {
        u64 file = file_in(task_address, fd);
        const struct inode *inode = file ? inode_of(file) : NULL;
        if (!inode || BPF_CORE_READ(inode, i_rdev) >> MINOR_BITS == MEMORY_DEVICES)
            continue;
        struct channel_id id;
        identify(inode, &id);
        hasten_sweep(16); /* outputs is small, and must be swept sooner */
        if (set_owner(&id, inode_owner(inode), BPF_ANY) &&
            bpf_map_update_elem(&outputs, &id, &cgroup, BPF_ANY))
            count_loss(LOSS_CHANNEL_TABLE);
    }
    return 0;
}

/* After `job & exec credtrace monitor`, the supervisor also has children that must be watched. */
__noinline bool is_own_process(u32 key)
{
    const struct task_struct *task = current_task();
    if (key == shared.self)
        return true;
    if ((u32)BPF_CORE_READ(task, real_parent, tgid) != shared.self)
        return false;
    /* The supervisor lists a new worker before it clears this flag, so read the flag first. */
    if (*(const volatile u8 *)&shared.forking_own)
        return true;
    u32 pid = process_pid(task);
    for (int i = 0; i < WORKERS_MAX; i++) {
        if (((const volatile u32 *)shared.worker_pids)[i] == pid)
            return true;
    }
    return false;
}

/* The sandbox's outputs are those of the oldest ancestor in the same cgroup. */
SHARED_INLINE const struct task_struct *first_of_sandbox(const struct task_struct *task, u64 cgroup)
{
    for (int i = 0; i < SANDBOX_DEPTH; i++) {
        const struct task_struct *parent = BPF_CORE_READ(task, real_parent);
        if (task_cgroup(parent) != cgroup)
            return task;
        task = parent;
    }
    return NULL;
}

__noinline int adopt_current(void)
{
    const struct task_struct *task = current_task(), *first = task;
    if (BPF_CORE_READ(task, flags) & PF_KTHREAD || !BPF_CORE_READ(task, signal, live.counter))
        return 0;
    struct tracked_process *p = add_process(task, NULL);
    if (!p)
        return 0;
    if (settings.scope == WATCH_CHILDREN) {
        shared.parent_adopted = true;
    } else {
        p->exec_cgroup = bpf_get_current_cgroup_id();
        first = first_of_sandbox(task, p->exec_cgroup);
        p->entering = first == task;
    }
    return first && note_outputs((u64)first);
}

__noinline int adopt_container_process(void)
{
    const struct task_struct *task = current_task();
    u64 cgroup = bpf_get_current_cgroup_id(), root[2];
    if (!bpf_map_lookup_elem(&new_containers, &cgroup))
        return 0;
    /* Until it has changed its root directory, the process is still the runtime's. */
    read_root(task, root);
    struct tracked_process *p = root[1] != shared.root[1] ? add_process(task, NULL) : NULL;
    if (p)
        p->by_engine = true;
    return 0;
}

SHARED_INLINE void describe_parent(struct hook_scratch *s, const struct task_struct *parent)
{
    s->event.process.parent_pid = process_pid(parent);
    s->event.process.parent_start = process_start(parent);
}

__noinline int observe_fork(struct tracked_process *parent, u64 child)
{
    struct tracked_process *p = add_process((const void *)child, parent);
    _released_ struct hook_scratch *s = p && parent ? scratch_acquire() : NULL;
    if (!s)
        return 0;

    event_begin(s, EVENT_FORK);
    describe_parent(s, current_task());
    return emit(s, p, PRIORITY_NORMAL);
}

/* Arguments and environment lie side by side, on pages that the kernel has just written. */
SHARED_INLINE void emit_args(struct hook_scratch *s, struct tracked_process *p, u64 address,
                             u64 size)
{
    event_begin(s, EVENT_ARGS);
    cursor_point_at(s, address, min(size, EVENT_ARGS_MAX));
    emit_cursor(s, p, false);
}

/*
 * Whether an executable has changed since the watch began. A monitor ignores those that root owns:
 * root replaces programs all the time, and could stop the monitor anyway.
 */
SHARED_INLINE bool is_fresh(const struct inode *inode)
{
    return inode_change_time(inode) > shared.began &&
           (settings.scope == WATCH_CHILDREN || BPF_CORE_READ(inode, i_uid.val));
}

/* Forgets what the process's last program did. Returns whether this exec starts a sandbox. */
SHARED_INLINE bool begin_program(struct tracked_process *p)
{
    u64 cgroup = bpf_get_current_cgroup_id();
    bool root = settings.scope == WATCH_CHILDREN ? !p->exec_cgroup : p->exec_cgroup != cgroup;
    bool has_own_outputs = root && (!settings.watches_parent || p->by_engine);
    /* A shell that enters with `echo 0 >cgroup.procs` was adopted with that file as its output. */
    if (has_own_outputs || p->entering)
        note_outputs(bpf_get_current_task());
    p->entering = false;
    p->exec_cgroup = cgroup | (settings.scope == WATCH_CHILDREN);
    p->serial = mix(p->serial, 1);
    p->last_variable = (union variable_name){};
    p->unread_variable = 0;
    p->last_variable_watched = false;
    p->inputs_watched = p->inputs_copied = false;
    p->tls = (struct tls_process){};
    forget_quiet_reads();
    return root;
}

__noinline int observe_exec(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !p)
        return 0;
    bool root = begin_program(p);
    const struct task_struct *task = current_task();
    const struct mm_struct *mm = BPF_CORE_READ(task, mm);
    u64 args = BPF_CORE_READ(mm, arg_start), size = BPF_CORE_READ(mm, env_end) - args;
    s->subject.file = (u64)BPF_CORE_READ(mm, exe_file);
    inspect_code(s, p);
    emit_args(s, p, args, size);

    const struct inode *inode = subject_inode(s);
    event_begin(s, EVENT_EXEC);
    s->event.flags =
        EVENT_UNLEARNED | (root ? EVENT_ROOT : 0) | (is_fresh(inode) ? EVENT_FRESH : 0);
    s->event.process.args_size = BPF_CORE_READ(mm, env_start) - args;
    s->event.process.total_size = size;
    identify(inode, &s->event.process.executable);
    describe_parent(s, BPF_CORE_READ(task, real_parent));
    add_path(s, (u64)BPF_CORE_READ(task, fs, pwd.mnt), (u64)BPF_CORE_READ(task, fs, pwd.dentry));
    add_file_path(s);
    return emit(s, p, PRIORITY_NORMAL);
}

/*
 * User space opens a process's files through /proc/PID/root, which goes away at its exit. Events of
 * the process may still be queued, so this records another process that has the same root.
 */
__noinline int note_root_heir(u32 pid)
{
    const struct task_struct *task = current_task();
    const struct task_struct *parent = BPF_CORE_READ(task, real_parent);
    u64 own[2], parents[2];
    read_root(task, own);
    read_root(parent, parents);
    u32 heir = NO_HEIR;
    if (own[0] == shared.root[0] && own[1] == shared.root[1])
        heir = shared.self_pid;
    else if (own[0] == parents[0] && own[1] == parents[1])
        heir = process_pid(parent);
    return bpf_map_update_elem(&root_heirs, &pid, &heir, BPF_ANY) != 0;
}

__noinline int observe_thread_exit(void)
{
    const struct task_struct *task = current_task();
    u32 key = bpf_get_current_pid_tgid() >> 32;
    struct tracked_process *p = bpf_map_lookup_elem(&processes, &key);
    if (!p && key != shared.self)
        return 0;
    note_thread(false);
    bool is_last = !BPF_CORE_READ(task, signal, live.counter);
    if (key == shared.self && is_last)
        shared.unsupervised = true;
    if (p && key == current_thread())
        note_root_heir(p->pid);
    if (!p || !is_last)
        return 0;

    _released_ struct hook_scratch *s = scratch_acquire();
    if (s) {
        event_begin(s, EVENT_EXIT);
        s->event.process.status =
            BPF_CORE_READ(task, signal, group_exit_code) ?: BPF_CORE_READ(task, exit_code);
        emit(s, p, PRIORITY_NORMAL);
    }
    bpf_map_delete_elem(&processes, &key);
    return 0;
}

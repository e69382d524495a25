/* Processes: who is watched, and fork, exec and exit. */
#include "hooks/arch.h"
#include "lib/task.h"

#include <bpf/bpf_tracing.h>

#define SANDBOX_DEPTH 16
#define MEMORY_DEVICES 1 /* the major number of /dev/null and its kin */

SHARED_INLINE struct process *process_of(const struct task_struct *task)
{
    u32 key = BPF_CORE_READ(task, tgid);
    return bpf_map_lookup_elem(&processes, &key);
}

SHARED_INLINE struct process *add_process(const struct task_struct *task, struct process *process)
{
    const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    u32 key = BPF_CORE_READ(task, tgid);
    process->key = key;
    process->pid = visible_pid(BPF_CORE_READ(leader, thread_pid));
    process->start = BPF_CORE_READ(leader, start_boottime) / TICK_NS;
    process->serial = mix(key, bpf_ktime_get_boot_ns());
    if (bpf_map_update_elem(&processes, &key, process, BPF_ANY)) {
        count_loss(LOSS_PROCESS_TABLE);
        return NULL;
    }
    return bpf_map_lookup_elem(&processes, &key);
}

/* What the first process of a sandbox has as stdout and stderr leads out of it. */
__noinline int note_outputs(u64 task_address)
{
    const struct task_struct *task = (const void *)task_address;
    const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    u64 cgroup = task_cgroup(task);

    for (u32 fd = 1; fd <= 2; fd++) {
        struct file *file = file_in(BPF_CORE_READ(table, fd), BPF_CORE_READ(table, max_fds), fd);
        const struct inode *inode = BPF_CORE_READ(file, f_inode);
        if (!inode || BPF_CORE_READ(inode, i_rdev) >> 20 == MEMORY_DEVICES)
            continue;
        struct channel_id id;
        identify(inode, &id);
        hasten_sweep(SWEEP_AFTER / 64); /* this table is a small one */
        if (set_owner(&id, inode_owner(inode), BPF_ANY) &&
            bpf_map_update_elem(&outputs, &id, &cgroup, BPF_ANY))
            count_loss(LOSS_CHANNEL_TABLE);
    }
    return 0;
}

/* A monitor meets a process that was there before it, or was moved into its cgroup. */
__noinline int adopt_current(void)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    struct process process = {.exec_cgroup = bpf_get_current_cgroup_id()};
    if (BPF_CORE_READ(task, flags) & PF_KTHREAD || !BPF_CORE_READ(task, signal, live.counter))
        return 0;
    struct process *p = add_process(task, &process);
    if (!p)
        return 0;

    for (int i = 0; i < SANDBOX_DEPTH; i++) {
        const struct task_struct *parent = BPF_CORE_READ(task, real_parent);
        if (task_cgroup(parent) != process.exec_cgroup) {
            p->entering = i == 0;
            return note_outputs((u64)task);
        }
        task = parent;
    }
    return 0;
}

SHARED_INLINE bool is_chosen_parent(void)
{
    struct bpf_pidns_info ids;
    bool forks_own = shared.forking_own && bpf_get_current_pid_tgid() >> 32 == shared.self;
    return settings.scope == WATCH_CHILDREN && !forks_own &&
           !bpf_get_ns_current_pid_tgid(settings.pidns_device, settings.pidns_inode, &ids,
                                        sizeof(ids)) &&
           ids.tgid == settings.parent;
}

SHARED_INLINE void describe_parent(struct work *w, const struct task_struct *parent)
{
    const struct task_struct *leader = BPF_CORE_READ(parent, group_leader);
    w->event.process.parent_pid = visible_pid(BPF_CORE_READ(leader, thread_pid));
    w->event.process.parent_start = BPF_CORE_READ(leader, start_boottime) / TICK_NS;
}

/* A function of its own, since older kernels add up the stacks of all calls that are under way. */
__noinline int add_child(u64 child)
{
    const struct process *from = process_of((const void *)bpf_get_current_task());
    struct process process = {};
    if (from) {
        process.mark = from->mark;
        process.exec_cgroup = from->exec_cgroup;
        process.last_lesson = from->last_lesson;
        process.unread_variable = from->unread_variable;
        process.inputs_watched = from->inputs_watched;
    }
    return add_process((const void *)child, &process) != NULL;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
    struct process *from = watched_process();
    if ((!from && !is_chosen_parent()) || child->pid != child->tgid)
        return 0;

    struct process *p = add_child(address_of(child)) ? process_of(child) : NULL;
    _released_ struct work *w = p && from ? work_acquire() : NULL;
    if (!w)
        return 0;

    event_begin(w, EVENT_FORK);
    describe_parent(w, parent);
    emit(w, p, PRIORITY_NORMAL);
    return 0;
}

/* Arguments and environment lie side by side, on pages that the kernel has just written. */
SHARED_INLINE void emit_args(struct work *w, struct process *p, const struct mm_struct *mm)
{
    u64 size = min(mm->env_end - mm->arg_start, EVENT_ARGS_MAX);
    event_begin(w, EVENT_ARGS);
    w->cursor = (struct cursor){.base = mm->arg_start, .left = size, .limit = size};
    emit_cursor(w, p, false);
}

/* On a host, root replaces programs all the time, and root could stop the monitor anyway. */
SHARED_INLINE bool is_fresh(const struct inode *inode)
{
    return inode_change_time(inode) > shared.began &&
           (settings.scope == WATCH_CHILDREN || BPF_CORE_READ(inode, i_uid.val));
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
    struct process *p = watched_process();
    _released_ struct work *w = p ? work_acquire() : NULL;
    if (!w)
        return 0;

    u64 cgroup = bpf_get_current_cgroup_id();
    bool root = settings.scope == WATCH_CHILDREN ? !p->exec_cgroup : p->exec_cgroup != cgroup;
    /* A shell that enters with `echo 0 >cgroup.procs` was met with that file as its output. */
    if (root || p->entering)
        note_outputs(bpf_get_current_task());
    p->entering = false;
    p->exec_cgroup = cgroup | (settings.scope == WATCH_CHILDREN);
    p->serial = mix(p->serial, 1);
    p->last_variable = (union variable_name){};
    p->unread_variable = 0;
    p->last_variable_watched = false;
    p->inputs_watched = p->inputs_copied = false;
    p->tls = (struct tls_process){};

    const struct mm_struct *mm = task->mm;
    w->file = (u64)mm->exe_file;
    inspect_code(w, p);
    emit_args(w, p, mm);

    const struct inode *inode = work_inode(w);
    event_begin(w, EVENT_EXEC);
    w->event.flags = EVENT_UNLEARNED | (root ? EVENT_ROOT : 0) | (is_fresh(inode) ? EVENT_FRESH : 0);
    w->event.process.args_size = mm->env_start - mm->arg_start;
    w->event.process.total_size = mm->env_end - mm->arg_start;
    identify(inode, &w->event.process.executable);
    describe_parent(w, task->real_parent);
    add_path(w, (u64)BPF_CORE_READ(task, fs, pwd.mnt), (u64)BPF_CORE_READ(task, fs, pwd.dentry));
    add_file_path(w);
    emit(w, p, PRIORITY_NORMAL);

    if (is_foreign_program(task))
        emit_blind_spot(w, p, BLIND_ABI);
    return 0;
}

/* User space may have yet to open a file by this process's name for it, and /proc forgets now. */
__noinline int note_root_heir(u32 pid)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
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

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
    u32 key = bpf_get_current_pid_tgid() >> 32;
    if (key == shared.self && !task->signal->live.counter)
        shared.unsupervised = true;
    struct process *p = bpf_map_lookup_elem(&processes, &key);
    if (p && task->pid == task->tgid)
        note_root_heir(p->pid);
    if (!p || task->signal->live.counter)
        return 0;

    _released_ struct work *w = work_acquire();
    if (w) {
        event_begin(w, EVENT_EXIT);
        w->event.process.status = task->signal->group_exit_code ?: task->exit_code;
        emit(w, p, PRIORITY_NORMAL);
    }
    bpf_map_delete_elem(&processes, &key);
    return 0;
}

/* Questions about a task: its ids, its root directory and its cgroup. */
#pragma once

#include "lib/maps.h"

#define TICK_NS (NSEC_PER_SEC / 100) /* USER_HZ, the unit of /proc/PID/stat */

SHARED_INLINE u32 pid_at_level(const struct pid *pid, u32 level)
{
    const struct upid *number =
        (const void *)((const char *)pid + bpf_core_field_offset(struct pid, numbers) +
                       level * bpf_core_type_size(struct upid));
    return BPF_CORE_READ(number, nr);
}

/* The number that credtrace's PID namespace has for a pid. */
SHARED_INLINE u32 visible_pid(const struct pid *pid)
{
    return pid_at_level(pid, shared.pid_level <= BPF_CORE_READ(pid, level) ? shared.pid_level : 0);
}

SHARED_INLINE u32 process_pid(const struct task_struct *task)
{
    return visible_pid(BPF_CORE_READ(task, group_leader, thread_pid));
}

SHARED_INLINE void read_root(const struct task_struct *task, u64 root[2])
{
    root[0] = (u64)BPF_CORE_READ(task, fs, root.mnt);
    root[1] = (u64)BPF_CORE_READ(task, fs, root.dentry);
}

SHARED_INLINE struct task_struct *task_of(const struct pid *pid)
{
    struct hlist_node *link = pid ? BPF_CORE_READ(pid, tasks[0].first) : NULL;
    return link ? kernel_container_of(link, struct task_struct, pid_links) : NULL;
}

SHARED_INLINE u64 task_cgroup(const struct task_struct *task)
{
    return BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
}

SHARED_INLINE u64 process_start(const struct task_struct *task)
{
    return BPF_CORE_READ(task, group_leader, start_boottime) / TICK_NS;
}

SHARED_INLINE bool is_group_leader(const struct task_struct *task)
{
    return BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid);
}

SHARED_INLINE u32 current_thread(void)
{
    return (u32)bpf_get_current_pid_tgid();
}

/*
 * What now lies where a function that was entered with this stack pointer has its return address.
 * On arm64 the result is 0: the address is in a register, and a function saves it where it likes.
 */
SHARED_INLINE u64 stacked_return_address(u64 stack_pointer _unused_)
{
    u64 address = 0;
#ifdef __TARGET_ARCH_x86
    bpf_probe_read_user(&address, sizeof(address), (const void *)stack_pointer);
#endif
    return address;
}

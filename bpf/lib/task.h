/* From the running task to what the sensor knows of it. */
#pragma once

#include <linux/magic.h>

#include "lib/channel.h"

#define TICK_NS (NSEC_PER_SEC / 100) /* USER_HZ, the unit of /proc/PID/stat */

/* A monitor can be inside its own scope. All of its children are credtrace's own processes. */
SHARED_INLINE bool is_own_process(u32 key)
{
    const struct task_struct *task = (const void *)bpf_get_current_task();
    return key == shared.self || (u32)BPF_CORE_READ(task, real_parent, tgid) == shared.self;
}

/* The one test that unwatched tasks pay for. */
SHARED_INLINE struct process *watched_process(void)
{
    u32 key = bpf_get_current_pid_tgid() >> 32;
    struct process *p = bpf_map_lookup_elem(&processes, &key);
    if (p || settings.scope == WATCH_CHILDREN)
        return p;
    if (settings.scope == WATCH_CGROUP && bpf_current_task_under_cgroup(&watched_cgroup, 0) != 1)
        return NULL;
    if (is_own_process(key))
        return NULL;
    adopt_current();
    return bpf_map_lookup_elem(&processes, &key);
}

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

SHARED_INLINE struct file *file_in(struct file **table, u32 size, u32 fd)
{
    struct file *file = NULL;
    if (fd < size)
        bpf_probe_read_kernel(&file, sizeof(void *), table + fd);
    return file;
}

SHARED_INLINE struct file *file_of(u32 fd)
{
    struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
    return file_in(table->fd, table->max_fds, fd);
}

/* volume.bpf.c */
int volume_of(u64 address);

SHARED_INLINE void identify(const struct inode *inode, struct channel_id *id)
{
    id->inode = BPF_CORE_READ(inode, i_ino);
    id->device = BPF_CORE_READ(inode, i_sb, s_dev);
    id->generation = BPF_CORE_READ(inode, i_generation);
    /* Of the filesystems that have volumes, only bcachefs gives its files a real device. */
    if ((id->device >> 20 == 0 || shared.inode_fields[FIELD_BCACHEFS_SUBVOLUME].steps) &&
        (BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFREG)
        id->inode ^= (u64)volume_of((u64)inode) << 32;
}

SHARED_INLINE struct inode *work_inode(const struct work *w)
{
    const struct file *file = (const void *)w->file;
    return BPF_CORE_READ(file, f_inode);
}

/* The filesystems whose server can keep a reader waiting for ever. */
SHARED_INLINE bool is_remote(const struct inode *inode)
{
    u64 magic = BPF_CORE_READ(inode, i_sb, s_magic);
    return magic == FUSE_SUPER_MAGIC || magic == NFS_SUPER_MAGIC || magic == CIFS_SUPER_MAGIC ||
           magic == SMB2_SUPER_MAGIC || magic == CEPH_SUPER_MAGIC || magic == V9FS_MAGIC ||
           magic == AFS_FS_MAGIC;
}

/* Whether the call brought bytes into the process's own memory. */
SHARED_INLINE bool reads_bytes(const struct work *w)
{
    return w->call >= CALL_READ && w->call <= CALL_PREADV;
}

/* Where in w->file the read that has just returned began. */
SHARED_INLINE u64 read_offset(const struct work *w)
{
    const struct file *file = (const void *)w->file;
    if (!reads_bytes(w))
        return 0;
    if ((w->call == CALL_PREAD || w->call == CALL_PREADV) && w->args[3] != -1ULL)
        return w->args[3];
    return BPF_CORE_READ(file, f_pos) - w->result;
}

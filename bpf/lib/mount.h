/* Steps for a walk from a file up to the root, across mounts. */
#pragma once

#include "lib/kernel.h"

/* A struct path, as numbers. */
struct path_position {
    u64 mount; /* the address of a struct vfsmount */
    u64 dentry;
};

/* The running task's root directory. */
SHARED_INLINE struct path_position current_root(void)
{
    const struct fs_struct *fs = (const void *)kernel_word(&current_task()->fs);
    struct path_position root = kernel_load(struct path_position, &fs->root);
    return root;
}

SHARED_INLINE u64 mount_root(u64 mount)
{
    return kernel_word(&((const struct vfsmount *)mount)->mnt_root);
}

/* Moves from the root of a mount to the place where it is mounted. Returns false at the top. */
SHARED_INLINE bool leave_mount(struct path_position *at)
{
    const struct mount *mount = kernel_container_of(at->mount, struct mount, mnt);
    const struct mount *parent = BPF_CORE_READ(mount, mnt_parent);
    if (parent == mount)
        return false;
    at->dentry = (u64)BPF_CORE_READ(mount, mnt_mountpoint);
    at->mount = (u64)parent + bpf_core_field_offset(struct mount, mnt);
    return true;
}

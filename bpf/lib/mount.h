/* A walk up the tree of mounts, which stands at w->mount and w->dentry. */
#pragma once

#include "lib/work.h"

/* From the root of a mount to the place where it is mounted. False at the top. */
SHARED_INLINE bool leave_mount(struct work *w)
{
    const struct mount *mount = kernel_container_of(w->mount, struct mount, mnt);
    const struct mount *parent = BPF_CORE_READ(mount, mnt_parent);
    if (parent == mount)
        return false;
    w->dentry = (u64)BPF_CORE_READ(mount, mnt_mountpoint);
    w->mount = (u64)parent + bpf_core_field_offset(struct mount, mnt);
    return true;
}

SHARED_INLINE u64 mount_root(u64 address)
{
    const struct vfsmount *mount = (const void *)address;
    return (u64)BPF_CORE_READ(mount, mnt_root);
}

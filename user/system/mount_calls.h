/* The kernel's newer mount calls. glibc has wrappers for them only from 2.36. */
#pragma once

#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int sys_open_tree(int from, const char *path, unsigned flags)
{
    return (int)syscall(SYS_open_tree, from, path, flags);
}

static inline int sys_move_mount(int mount, int to, const char *path, unsigned flags)
{
    return (int)syscall(SYS_move_mount, mount, "", to, path, flags);
}

static inline int sys_mount_setattr(int from, const char *path, unsigned flags,
                                    const struct mount_attr *change)
{
    return (int)syscall(SYS_mount_setattr, from, path, flags, change, sizeof(*change));
}

static inline int sys_fsopen(const char *type, unsigned flags)
{
    return (int)syscall(SYS_fsopen, type, flags);
}

static inline int sys_fsconfig(int context, unsigned command)
{
    return (int)syscall(SYS_fsconfig, context, command, NULL, NULL, 0);
}

static inline int sys_fsmount(int context, unsigned flags)
{
    return (int)syscall(SYS_fsmount, context, flags, 0);
}

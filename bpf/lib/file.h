/* Questions about open files and their inodes. */
#pragma once

#include <linux/magic.h>

#include "lib/scratch.h"

#define MINOR_BITS 20

/* The address of the struct file that a task has as a descriptor, or 0. */
u64 file_in(u64 task, u32 fd);

/* The same for the running task. */
SHARED_INLINE u64 file_of(u32 fd)
{
    return file_in(bpf_get_current_task(), fd);
}

SHARED_INLINE struct open_file open_file_of(u32 fd)
{
    return (struct open_file){file_of(fd), fd};
}

SHARED_INLINE const struct inode *inode_of(u64 file)
{
    return (const void *)kernel_word(&((const struct file *)file)->f_inode);
}

SHARED_INLINE const struct inode *subject_inode(const struct hook_scratch *s)
{
    return inode_of(s->subject.file);
}

/* On a call's entry the kernel has not checked this, and user space would read with its own rights.
 */
SHARED_INLINE bool is_readable(u64 file)
{
    return BPF_CORE_READ((const struct file *)file, f_mode) & FMODE_READ;
}

SHARED_INLINE u64 inode_number(u64 file)
{
    const struct inode *inode = inode_of(file);
    return BPF_CORE_READ(inode, i_ino);
}

/* A filesystem with no block device of its own, such as procfs or overlayfs, has major number 0. */
SHARED_INLINE bool has_anonymous_device(const struct channel_id *id)
{
    return id->device >> MINOR_BITS == 0;
}

/* Its magic number. */
SHARED_INLINE u64 filesystem_of(const struct inode *inode)
{
    return kernel_word(&((const struct super_block *)kernel_word(&inode->i_sb))->s_magic);
}

SHARED_INLINE bool is_in_procfs(const struct inode *inode)
{
    return filesystem_of(inode) == PROC_SUPER_MAGIC;
}

/* Fills in the id by which the sensor and user space know a file. Returns its S_IFMT bits. */
u32 identify_inode(u64 address, struct channel_id *id);

SHARED_INLINE u32 identify(const struct inode *inode, struct channel_id *id)
{
    return identify_inode((u64)inode, id);
}

/* For a file that an overlay shows unchanged from a lower layer, that layer's inode. */
u64 shared_inode_of(u64 address);

/*
 * The id by which an executable or a library is probed. A uprobe sits on the lower layer's file,
 * and so serves every container of an image. A second one would report each call twice.
 */
SHARED_INLINE void identify_code(const struct inode *inode, struct channel_id *id)
{
    identify((const void *)shared_inode_of((u64)inode), id);
}

/* Whether the file is on a filesystem whose server can keep a reader waiting for ever. */
SHARED_INLINE bool is_remote(const struct inode *inode)
{
    u64 magic = BPF_CORE_READ(inode, i_sb, s_magic);
    return magic == FUSE_SUPER_MAGIC || magic == NFS_SUPER_MAGIC || magic == CIFS_SUPER_MAGIC ||
           magic == SMB2_SUPER_MAGIC || magic == CEPH_SUPER_MAGIC || magic == V9FS_MAGIC ||
           magic == AFS_FS_MAGIC;
}

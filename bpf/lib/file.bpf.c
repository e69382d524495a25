/*
 * See file.h.
 *
 * Some filesystems give several files one device and one inode number. The snapshots of a btrfs or
 * bcachefs tree share a superblock, and overlayfs passes on the numbers of all its layers. There,
 * the volume that a file really lies in is a part of its id.
 */
#include "lib/file.h"

#define BCACHEFS_MAGIC 0xca451a4e

__noinline u64 file_in(u64 task, u32 fd)
{
    const struct files_struct *files =
        (const void *)kernel_word(&((const struct task_struct *)task)->files);
    const struct fdtable *table = (const void *)kernel_word(&files->fdt);
    struct file **open = (void *)kernel_word(&table->fd);
    return fd < kernel_load(u32, &table->max_fds) ? kernel_word(open + fd) : 0;
}

/* Every step reads eight bytes. If the last field is a 32-bit number, use only the low half. */
__noinline u64 read_inode_field(u64 address, u32 field)
{
    const struct field_path *path = &shared.inode_fields[at_most(field, INODE_FIELDS - 1)];
    u64 value = path->steps ? address : 0;
    for (u32 i = 0; i < FIELD_STEPS && i < path->steps; i++)
        bpf_probe_read_kernel(&value, sizeof(value), (const char *)value + path->offsets[i]);
    return value;
}

SHARED_INLINE u64 read_field(const struct inode *inode, enum inode_field field)
{
    return read_inode_field((u64)inode, field);
}

SHARED_INLINE u32 subvolume_of(const struct inode *inode, u64 magic)
{
    if (magic == BTRFS_SUPER_MAGIC)
        return read_field(inode, FIELD_BTRFS_SUBVOLUME);
    return magic == BCACHEFS_MAGIC ? read_field(inode, FIELD_BCACHEFS_SUBVOLUME) : 0;
}

/*
 * The real inode from which an overlay's inode has its number. A file that was copied up to the
 * upper layer keeps the number that it had in the lower one.
 */
SHARED_INLINE const struct inode *layer_of(const struct inode *inode)
{
    const struct inode *lower = NULL;
    if (!shared.inode_fields[FIELD_OVERLAY_LOWER_COUNT].steps ||
        (u32)read_field(inode, FIELD_OVERLAY_LOWER_COUNT))
        lower = (const void *)read_field(inode, FIELD_OVERLAY_LOWER);
    if (lower && (u32)BPF_CORE_READ(lower, i_ino) == (u32)BPF_CORE_READ(inode, i_ino))
        return lower;
    return (const void *)read_field(inode, FIELD_OVERLAY_UPPER);
}

__noinline u64 shared_inode_of(u64 address)
{
    const struct inode *inode = (const void *)address;
    if (BPF_CORE_READ(inode, i_sb, s_magic) != OVERLAYFS_SUPER_MAGIC ||
        read_field(inode, FIELD_OVERLAY_UPPER))
        return address;
    return read_field(inode, FIELD_OVERLAY_LOWER) ?: address;
}

SHARED_INLINE u32 volume_of(const struct inode *inode, u64 magic)
{
    if (magic != OVERLAYFS_SUPER_MAGIC)
        return subvolume_of(inode, magic);
    const struct inode *real = layer_of(inode);
    const struct super_block *layer = BPF_CORE_READ(real, i_sb);
    if (!layer)
        return 0;
    return mix(BPF_CORE_READ(layer, s_dev), subvolume_of(real, BPF_CORE_READ(layer, s_magic))) >>
           32;
}

__noinline u32 identify_inode(u64 address, struct channel_id *id)
{
    if (!id)
        return 0;
    const struct inode *inode = (const void *)address;
    const struct super_block *filesystem = (const void *)kernel_word(&inode->i_sb);
    u32 type = kernel_load(u16, &inode->i_mode) & S_IFMT;
    id->inode = kernel_word(&inode->i_ino);
    id->device = kernel_load(u32, &filesystem->s_dev);
    id->generation = kernel_load(u32, &inode->i_generation);
    if (type == S_IFREG)
        id->inode ^= (u64)volume_of(inode, kernel_word(&filesystem->s_magic)) << 32;
    return type;
}

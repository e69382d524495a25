/*
 * Some filesystems give several files one device and one inode number. The snapshots of a btrfs or
 * bcachefs tree share a superblock, and overlayfs passes on the numbers of all its layers. There,
 * the volume that a file really lies in is a part of its id.
 */
#include "lib/file.h"

#define BCACHEFS_MAGIC 0xca451a4e

/* Every step reads eight bytes. If the last field is a 32-bit number, use only the low half. */
SHARED_INLINE u64 read_field(const void *inode, const struct field_path *path)
{
    u64 value = path->steps ? (u64)inode : 0;
    for (u32 i = 0; i < FIELD_STEPS && i < path->steps; i++)
        bpf_probe_read_kernel(&value, sizeof(value), (const char *)value + path->offsets[i]);
    return value;
}

SHARED_INLINE u32 subvolume_of(const struct inode *inode, u64 magic)
{
    if (magic == BTRFS_SUPER_MAGIC)
        return read_field(inode, &shared.inode_fields[FIELD_BTRFS_SUBVOLUME]);
    if (magic == BCACHEFS_MAGIC)
        return read_field(inode, &shared.inode_fields[FIELD_BCACHEFS_SUBVOLUME]);
    return 0;
}

/*
 * The real inode from which an overlay's inode has its number. A file that was copied up to the
 * upper layer keeps the number that it had in the lower one.
 */
SHARED_INLINE const struct inode *layer_of(const struct inode *inode)
{
    const struct field_path *count = &shared.inode_fields[FIELD_OVERLAY_LOWER_COUNT];
    const struct inode *lower = NULL;
    if (!count->steps || (u32)read_field(inode, count))
        lower = (const void *)read_field(inode, &shared.inode_fields[FIELD_OVERLAY_LOWER]);
    if (lower && (u32)BPF_CORE_READ(lower, i_ino) == (u32)BPF_CORE_READ(inode, i_ino))
        return lower;
    return (const void *)read_field(inode, &shared.inode_fields[FIELD_OVERLAY_UPPER]);
}

__noinline u64 shared_inode_of(u64 address)
{
    const struct inode *inode = (const void *)address;
    if (BPF_CORE_READ(inode, i_sb, s_magic) != OVERLAYFS_SUPER_MAGIC ||
        read_field(inode, &shared.inode_fields[FIELD_OVERLAY_UPPER]))
        return address;
    return read_field(inode, &shared.inode_fields[FIELD_OVERLAY_LOWER]) ?: address;
}

__noinline u32 volume_of(u64 address)
{
    const struct inode *inode = (const void *)address;
    u64 magic = BPF_CORE_READ(inode, i_sb, s_magic);
    if (magic != OVERLAYFS_SUPER_MAGIC)
        return subvolume_of(inode, magic);
    const struct inode *real = layer_of(inode);
    const struct super_block *layer = BPF_CORE_READ(real, i_sb);
    if (!layer)
        return 0;
    return mix(BPF_CORE_READ(layer, s_dev), subvolume_of(real, BPF_CORE_READ(layer, s_magic))) >>
           32;
}

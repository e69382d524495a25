/* See quiet_keys.h. */
#include "hooks/quiet_keys.h"

#include "lib/file.h"
#include "lib/mount.h"

#define PATH_WORDS 16

u64 quiet_keys[QUIET_KEYS];
u64 watched_threads[WATCHED_THREADS];

/* The kernel reuses the memory of a file, so its address alone does not tell it from another. */
SHARED_INLINE u64 mix_inode(u64 key, u64 file)
{
    const struct inode *inode = inode_of(file);
    return mix(key, kernel_word(&inode->i_ino) ^ (u64)kernel_load(u32, &inode->i_generation) << 32);
}

__noinline u64 key_of_read(u32 fd, u64 offset, s64 result)
{
    u64 file = result >= 0 ? file_of(fd) : 0;
    if (!file)
        return 0;
    if (offset == AT_FILE_POSITION)
        offset = kernel_word(&((const struct file *)file)->f_pos) - result;
    u64 key = mix(bpf_get_current_pid_tgid(), file + fd);
    key = mix_inode(mix(key, shared.read_changes + shared.name_changes), file);
    return (key & ~QUIET_AT_START) | (offset ? 0 : QUIET_AT_START);
}

/* A process can make two paths collide. With the cgroup in the key, that hides only its own. */
__noinline u64 key_of_open(u64 path, s64 result)
{
    u64 words[PATH_WORDS] = {};
    long size = bpf_probe_read_user_str(words, sizeof(words), (const void *)path);
    if (size <= 0 || size == sizeof(words))
        return 0;
    u64 key = mix(shared.name_changes, bpf_get_current_cgroup_id());
    for (int i = 0; i < PATH_WORDS && words[i]; i++)
        key = mix(key, words[i]);
    if (result < 0)
        return key | QUIET_AT_START;

    const struct file *file = (const void *)file_of(result);
    struct path_position at = kernel_load(struct path_position, &file->f_path);
    key = mix(mix(key, at.mount + kernel_load(u32, &file->f_mode)), at.dentry);
    return mix_inode(key, (u64)file) | QUIET_AT_START;
}

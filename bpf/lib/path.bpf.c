/* Paths as the kernel resolved them. */
#include "lib/mount.h"

#define PATH_STEPS 512

/* Makes room for len more bytes in front of the event's text. */
SHARED_INLINE char *extend_text(struct work *w, u64 len)
{
    u64 size = w->event.text_size + len;
    if (size > TEXT_MAX)
        return NULL;
    w->event.text_size = size;
    return w->text + sizeof(struct event) + at_most(TEXT_MAX - size, TEXT_MAX);
}

static long add_component(u32 index __attribute__((unused)), struct loop *loop)
{
    struct work *w = loop->w;
    struct fs_struct *fs = bpf_get_current_task_btf()->fs;
    if (w->mount == (u64)fs->root.mnt && w->dentry == (u64)fs->root.dentry)
        return LOOP_DONE;
    if (w->mount && w->dentry == mount_root(w->mount))
        return leave_mount(w) ? LOOP_ON : LOOP_DONE;

    const struct dentry *dentry = (const void *)w->dentry;
    const struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
    /* A memfd's only component is its own parent, as is a filesystem's root. */
    if (parent == dentry && !w->mount)
        return LOOP_DONE;

    u64 len = at_most(BPF_CORE_READ(dentry, d_name.len), NAME_MAX);
    char *to = extend_text(w, len + 1);
    if (!to)
        return LOOP_DONE;
    to[0] = '/';
    bpf_probe_read_kernel(to + 1, at_most(len, NAME_MAX), BPF_CORE_READ(dentry, d_name.name));
    w->dentry = (u64)parent;
    return parent == dentry ? LOOP_DONE : LOOP_ON;
}

/*
 * Puts a path in front of the event's text. Without a mount, it is the one within the filesystem.
 */
__noinline int add_path(struct work *w, u64 mount, u64 dentry)
{
    char *end = w ? extend_text(w, 1) : NULL;
    if (!end)
        return 0;
    *end = '\0';

    struct loop loop = {.w = w};
    u16 before = w->event.text_size;
    w->mount = mount;
    w->dentry = dentry;
    bpf_loop(PATH_STEPS, add_component, &loop, 0);

    char *root = w->event.text_size == before ? extend_text(w, 1) : NULL;
    if (root)
        *root = '/';
    return 0;
}

__noinline int add_file_path(struct work *w)
{
    if (!w)
        return 0;
    const struct file *file = (const void *)w->file;
    return add_path(w, (u64)BPF_CORE_READ(file, f_path.mnt),
                    (u64)BPF_CORE_READ(file, f_path.dentry));
}

/* Puts the string that was just read into w->slack in front of the event's text. */
__noinline int add_slack(struct work *w, s64 size)
{
    if (!w)
        return 0;
    if (size <= 0)
        w->slack[0] = '\0';
    u64 len = size > 0 ? size : 1;
    char *to = extend_text(w, len);
    if (to)
        bpf_probe_read_kernel(to, at_most(len, TEXT_MAX / 2), w->slack);
    return 0;
}

/* Begins an event, and adds its text: strings, and paths as the kernel resolved them. See event.h.
 */
#include "lib/event.h"
#include "lib/mount.h"

/* A component takes two bytes at least, so the text fills up before the steps run out. */
#define PATH_STEPS TEXT_MAX

struct path_walk {
    struct path_position at, root;
    bool complete;
};

__noinline int event_begin(struct hook_scratch *s, enum event_type type)
{
    if (!s)
        return 0;
    s->event.type = type;
    s->event.flags = 0;
    s->event.text_size = 0;
    s->event.data_size = 0;
    __builtin_memset(&s->event.write, 0, sizeof(s->event.write));
    return 0;
}

/* Makes room for len more bytes in front of the event's text. Returns NULL if there is none. */
SHARED_INLINE char *extend_text(struct hook_scratch *s, u64 len)
{
    u64 size = s->event.text_size + len;
    if (size > TEXT_MAX)
        return NULL;
    s->event.text_size = size;
    return s->text + sizeof(struct event) + at_most(TEXT_MAX - size, TEXT_MAX);
}

SHARED_INLINE long end_walk(struct path_walk *walk)
{
    walk->complete = true;
    return LOOP_DONE;
}

static long add_component(u32 index _unused_, struct loop_context *loop)
{
    struct path_walk *walk = SCRATCH_LOCAL(loop->s, struct path_walk);
    struct path_position *at = &walk->at;
    if (at->mount == walk->root.mount && at->dentry == walk->root.dentry)
        return end_walk(walk);
    if (at->mount && at->dentry == mount_root(at->mount))
        return leave_mount(at) ? LOOP_ON : end_walk(walk);

    const struct dentry *dentry = (const void *)at->dentry;
    const struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
    /* A filesystem's root is its own parent. So is a memfd, whose name is added below. */
    if (parent == dentry && !at->mount)
        return end_walk(walk);

    u64 len = at_most(BPF_CORE_READ(dentry, d_name.len), NAME_MAX);
    char *to = extend_text(loop->s, len + 1);
    if (!to)
        return LOOP_DONE;
    to[0] = '/';
    bpf_probe_read_kernel(to + 1, at_most(len, NAME_MAX), BPF_CORE_READ(dentry, d_name.name));
    at->dentry = (u64)parent;
    return parent == dentry ? end_walk(walk) : LOOP_ON;
}

/* Returns whether the whole path fitted. */
SHARED_INLINE bool add_components(struct hook_scratch *s, u64 mount, u64 dentry)
{
    struct path_walk *walk = SCRATCH_LOCAL(s, struct path_walk);
    *walk = (struct path_walk){.at = {mount, dentry}, .root = current_root()};
    char *end = extend_text(s, 1);
    if (!end)
        return false;
    *end = '\0';

    struct loop_context loop = {.s = s};
    u16 before = s->event.text_size;
    bpf_loop(PATH_STEPS, add_component, &loop, 0);

    char *root = s->event.text_size == before ? extend_text(s, 1) : NULL;
    if (root)
        *root = '/';
    return walk->complete;
}

__noinline bool add_path(struct hook_scratch *s, u64 mount, u64 dentry)
{
    if (s && add_components(s, mount, dentry))
        return true;
    count_loss(LOSS_PATH);
    return false;
}

__noinline int add_spare_text(struct hook_scratch *s, s64 size)
{
    if (!s)
        return 0;
    if (size <= 0)
        s->spare[0] = '\0';
    u64 len = size > 0 ? size : 1;
    char *to = extend_text(s, len);
    if (to)
        bpf_probe_read_kernel(to, at_most(len, PATH_MAX), s->spare);
    return 0;
}

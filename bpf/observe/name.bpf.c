/* Whether a path's last components pass the filter of include/name_filter.h. Every open asks. */
#include "lib/mount.h"

#define PATH_MAX 4096
#define STACKED_MOUNTS 8
#define WORD sizeof(u64)

/* The verifier's own list of functions. It names bpf_rdonly_cast() if the kernel has that. */
enum special_kfunc_type {
    KF_bpf_rdonly_cast,
};

/* Only here, since libbpf 1.1 cannot link two files that declare one function of the kernel. */
extern void *bpf_rdonly_cast(const void *address, u32 type) __weak __ksym;

/*
 * From Linux 6.2 this is a plain load, which gives 0 on a fault, and not a helper's three calls.
 * Any type would do that is all integers, as pt_regs is.
 */
#define kernel_copy(to, from)                                                                    \
    do {                                                                                         \
        if (bpf_core_enum_value_exists(enum special_kfunc_type, KF_bpf_rdonly_cast))             \
            *(to) = *(typeof(to))bpf_rdonly_cast(from, bpf_core_type_id_kernel(struct pt_regs)); \
        else                                                                                     \
            bpf_probe_read_kernel(to, sizeof(*(to)), from);                                      \
    } while (0)

__noinline int fits_a_shape(struct work *w, u32 shapes)
{
    for (u64 i = 0; w && i < NAME_SHAPES; i++) {
        if (!(shapes >> i & 1))
            continue;
        u64 key = name_key(&w->name, &shared.names.shapes[i], i);
        if (bpf_map_lookup_elem(&watched_names, &key))
            return true;
    }
    return false;
}

SHARED_INLINE bool name_passes(struct work *w)
{
    u32 shapes = name_sift(&shared.names, &w->name);
    return shapes && fits_a_shape(w, shapes);
}

SHARED_INLINE u64 first_bytes(u64 word, u64 len)
{
    return len < WORD ? word & ((1ULL << 8 * len) - 1) : word;
}

SHARED_INLINE u64 last_bytes(u64 word, u64 len)
{
    return len < WORD ? word & ~(-1ULL >> 8 * len) : word;
}

/* These have followed each other in struct dentry for as long as there has been BTF. */
struct dentry_fields {
    u64 parent;
    u32 hash;
    u32 len;
    const char *text;
};

/* Returns the head of w->dentry's name, and steps up to its parent. */
SHARED_INLINE u64 read_component(struct work *w, u64 *tail)
{
    const struct dentry *dentry = (const void *)w->dentry;
    struct dentry_fields fields;
    u64 word;
    kernel_copy(&fields, &dentry->d_parent);
    w->dentry = fields.parent;
    /* Whether a short name lies in the dentry or not, what is before it is mapped. */
    if (tail) {
        kernel_copy(&word, fields.text + fields.len - WORD);
        *tail = last_bytes(word, fields.len);
    }
    kernel_copy(&word, fields.text);
    return first_bytes(word, fields.len);
}

__noinline int leave_mounts(struct work *w)
{
    for (int i = 0; w && i < STACKED_MOUNTS; i++) {
        if (w->dentry != mount_root(w->mount) || !leave_mount(w))
            break;
    }
    return 0;
}

__noinline int mounted_name_passes(struct work *w)
{
    if (!w)
        return false;
    leave_mounts(w);
    w->name.head = read_component(w, &w->name.tail);
    leave_mounts(w);
    w->name.parent = read_component(w, NULL);
    leave_mounts(w);
    w->name.grandparent = read_component(w, NULL);
    return name_passes(w);
}

/*
 * Tests w->file by the name that it has in its filesystem, which a bind mount cannot hide, and,
 * if a mount point is near, by the name that it is mounted under.
 */
__noinline int file_name_passes(struct work *w)
{
    if (!w)
        return false;
    const struct file *file = (const void *)w->file;
    struct {
        u64 mount;
        u64 dentry;
    } path;
    kernel_copy(&path, &file->f_path);

    u64 root;
    kernel_copy(&root, &((const struct vfsmount *)path.mount)->mnt_root);
    bool near_mount = path.dentry == root;
    w->dentry = path.dentry;
    w->name.head = read_component(w, &w->name.tail);
    near_mount |= w->dentry == root;
    w->name.parent = read_component(w, NULL);
    near_mount |= w->dentry == root;
    w->name.grandparent = read_component(w, NULL);
    if (name_passes(w))
        return true;
    if (!near_mount || path.mount == (u64)bpf_get_current_task_btf()->fs->root.mnt)
        return false;

    w->mount = path.mount;
    w->dentry = path.dentry;
    return mounted_name_passes(w);
}

SHARED_INLINE u64 data_word(const struct work *w, u64 at)
{
    return *(const u64 *)(w->data + at_most(at, WORD + PATH_MAX));
}

/* How many of a word's last bytes are no slash. */
SHARED_INLINE u64 bytes_after_slash(u64 word)
{
    const u64 ones = 0x0101010101010101ULL, low_bits = 0x7f * ones;
    word ^= '/' * ones;
    /* The top bit of each byte that is a slash, and then of each byte before one. */
    u64 slashes = ~(((word & low_bits) + low_bits) | word | low_bits);
    slashes |= slashes >> 8;
    slashes |= slashes >> 16;
    slashes |= slashes >> 32;
    return WORD - ((slashes >> 7 & ones) * ones >> 56);
}

/* Moves w->position back to the start of the component of w->data that it is in. */
__noinline int find_component(struct work *w)
{
    for (u64 i = 0; w && i < NAME_MAX / WORD; i++) {
        u64 len = bytes_after_slash(data_word(w, w->position - WORD));
        w->position -= len;
        if (len < WORD)
            break;
    }
    return 0;
}

/* Returns the head of the component that ends at w->position, and steps to the one before. */
SHARED_INLINE u64 read_user_component(struct work *w, u64 *tail)
{
    u64 end = w->position, word = data_word(w, end - WORD), len = bytes_after_slash(word);
    w->position -= len;
    if (len == WORD)
        find_component(w);
    if (tail)
        *tail = last_bytes(word, len);

    u64 head = first_bytes(data_word(w, w->position), len);
    w->position -= w->position > WORD;
    return head;
}

/* Tests a path that a process passed. That is a hint, never evidence: it could have changed. */
__noinline int user_name_passes(struct work *w, u64 address)
{
    if (!w)
        return false;
    /* Slashes in front, so that the search for one always ends. */
    __builtin_memset(w->data, '/', WORD);
    long size = bpf_probe_read_user_str(w->data + WORD, PATH_MAX, (const void *)address);
    if (size <= 1)
        return false;

    w->position = WORD + size - 1;
    w->name.head = read_user_component(w, &w->name.tail);
    w->name.parent = read_user_component(w, NULL);
    w->name.grandparent = read_user_component(w, NULL);
    return name_passes(w);
}

/* Sets w->file to the one that has just been opened, and returns its enum open_interest. */
__noinline int sift_open(struct work *w, u64 path)
{
    const struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
    if (!w || (u64)w->result >= table->max_fds)
        return 0;
    u64 address;
    u32 mode;
    kernel_copy(&address, table->fd + w->result);
    kernel_copy(&mode, &((const struct file *)address)->f_mode);
    w->file = address;

    int interest = mode & FMODE_WRITE ? OPEN_WRITES : 0;
    if (!(mode & FMODE_READ))
        return interest;
    if (file_name_passes(w))
        interest |= OPEN_NAMED;
    return user_name_passes(w, path) ? interest | OPEN_NAMED_BY_LINK : interest;
}

/* See name_filter.h. */
#include "observe/name_filter.h"

#include "lib/mount.h"

#define STACKED_MOUNTS 8
#define WORD sizeof(u64)

/* A walk over the last three components of a path, from its end. */
struct name_walk {
    struct name_words name;
    struct path_position at; /* in a resolved path */
    u64 position;            /* in a passed path, which is in s->data */
};

SHARED_INLINE struct name_walk *walk_of(struct hook_scratch *s)
{
    return SCRATCH_LOCAL(s, struct name_walk);
}

__noinline bool fits_a_shape(struct hook_scratch *s, u32 shapes)
{
    for (u64 i = 0; s && i < NAME_SHAPES; i++) {
        if (!(shapes >> i & 1))
            continue;
        u64 key = name_key(&walk_of(s)->name, &shared.names.shapes[i], i);
        if (bpf_map_lookup_elem(&watched_names, &key))
            return true;
    }
    return false;
}

SHARED_INLINE bool name_passes(struct hook_scratch *s)
{
    u32 shapes = name_sift(&shared.names, &walk_of(s)->name);
    return shapes && fits_a_shape(s, shapes);
}

SHARED_INLINE u64 first_bytes(u64 word, u64 len)
{
    return len < WORD ? word & ((1ULL << 8 * len) - 1) : word;
}

SHARED_INLINE u64 last_bytes(u64 word, u64 len)
{
    return len < WORD ? word & ~(-1ULL >> 8 * len) : word;
}

/* d_parent and d_name, to be read at once. They are adjacent in every kernel that has BTF. */
struct dentry_fields {
    u64 parent;
    u32 hash;
    u32 len;
    const char *text;
};

/* Returns the head of the dentry's name, and steps up to its parent. */
SHARED_INLINE u64 read_component(struct path_position *at, u64 *tail)
{
    const struct dentry *dentry = (const void *)at->dentry;
    struct dentry_fields fields = kernel_load(struct dentry_fields, &dentry->d_parent);
    at->dentry = fields.parent;
    /* For a short name this reads bytes before its start. The kernel always has those mapped. */
    if (tail)
        *tail = last_bytes(kernel_word(fields.text + fields.len - WORD), fields.len);
    return first_bytes(kernel_word(fields.text), fields.len);
}

__noinline int leave_mounts(struct hook_scratch *s)
{
    for (int i = 0; s && i < STACKED_MOUNTS; i++) {
        struct path_position *at = &walk_of(s)->at;
        if (at->dentry != mount_root(at->mount) || !leave_mount(at))
            break;
    }
    return 0;
}

__noinline bool mounted_name_passes(struct hook_scratch *s)
{
    if (!s)
        return false;
    struct name_walk *walk = walk_of(s);
    leave_mounts(s);
    walk->name.head = read_component(&walk->at, &walk->name.tail);
    leave_mounts(s);
    walk->name.parent = read_component(&walk->at, NULL);
    leave_mounts(s);
    walk->name.grandparent = read_component(&walk->at, NULL);
    return name_passes(s);
}

__noinline bool file_name_passes(struct hook_scratch *s, u64 file)
{
    if (!s)
        return false;
    struct name_walk *walk = walk_of(s);
    struct path_position path =
        kernel_load(struct path_position, &((const struct file *)file)->f_path);

    u64 root = mount_root(path.mount);
    bool near_mount = path.dentry == root;
    walk->at = path;
    walk->name.head = read_component(&walk->at, &walk->name.tail);
    near_mount |= walk->at.dentry == root;
    walk->name.parent = read_component(&walk->at, NULL);
    near_mount |= walk->at.dentry == root;
    walk->name.grandparent = read_component(&walk->at, NULL);
    if (name_passes(s))
        return true;
    if (!near_mount || path.mount == current_root().mount)
        return false;

    walk->at = path;
    return mounted_name_passes(s);
}

SHARED_INLINE u64 data_word(const struct hook_scratch *s, u64 at)
{
    return *(const u64 *)(s->data + at_most(at, WORD + PATH_MAX));
}

/* How many bytes of a word follow its last slash. It is all of them if there is none. */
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

/* Moves the position back to the start of the component that it is in. */
__noinline int find_component(struct hook_scratch *s)
{
    for (u64 i = 0; s && i < NAME_MAX / WORD; i++) {
        struct name_walk *walk = walk_of(s);
        u64 len = bytes_after_slash(data_word(s, walk->position - WORD));
        walk->position -= len;
        if (len < WORD)
            break;
    }
    return 0;
}

/* Returns the head of the component that ends at the position, and steps to the one before. */
SHARED_INLINE u64 read_user_component(struct hook_scratch *s, u64 *tail)
{
    struct name_walk *walk = walk_of(s);
    u64 word = data_word(s, walk->position - WORD), len = bytes_after_slash(word);
    walk->position -= len;
    if (len == WORD)
        find_component(s);
    if (tail)
        *tail = last_bytes(word, len);

    u64 head = first_bytes(data_word(s, walk->position), len);
    walk->position -= walk->position > WORD;
    return head;
}

__noinline bool user_name_passes(struct hook_scratch *s, u64 address)
{
    if (!s)
        return false;
    /* With slashes in front of the path, a backward search for one always ends. */
    __builtin_memset(s->data, '/', WORD);
    long size = read_passed_path(&s->op, s->data + WORD, address);
    if (size < 0 && address && s->op.result >= 0)
        count_loss(LOSS_UNREADABLE);
    if (size <= 1)
        return false;

    struct name_walk *walk = walk_of(s);
    walk->position = WORD + size - 1;
    walk->name.head = read_user_component(s, &walk->name.tail);
    walk->name.parent = read_user_component(s, NULL);
    walk->name.grandparent = read_user_component(s, NULL);
    return name_passes(s);
}

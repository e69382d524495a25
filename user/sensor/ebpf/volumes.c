/*
 * Gives bpf/lib/file.bpf.c the offsets at which btrfs, bcachefs and overlayfs keep a file's
 * subvolume or underlying inode. These filesystems are often modules, and CO-RE finds a module's
 * types only with CAP_SYS_ADMIN, and only if it was loaded before the sensor. So the offsets are
 * read from BTF here.
 */
#include <bpf/btf.h>
#include <unistd.h>

#include "base/text.h"
#include "sensor/ebpf/ebpf.h"

/* A filesystem's own inode type, and its member that is the kernel's struct inode. */
static const struct filesystem {
    const char *module, *type, *member;
} btrfs = {"btrfs", "btrfs_inode", "vfs_inode"}, bcachefs = {"bcachefs", "bch_inode_info", "v"},
  overlay = {"overlay", "ovl_inode", "vfs_inode"};

static const struct filesystem *const filesystems[] = {&btrfs, &bcachefs, &overlay};

/*
 * The path to each field from the filesystem's inode type. A dot may also follow a pointer, or
 * enter an array's first item. Kernels differ, so a field may have several paths: the first that
 * exists is used.
 */
static const struct {
    const struct filesystem *filesystem;
    enum inode_field field;
    const char *path;
} places[] = {
    {&btrfs, FIELD_BTRFS_SUBVOLUME, "root.root_key.objectid"},
    {&bcachefs, FIELD_BCACHEFS_SUBVOLUME, "ei_inum.subvol"},
    {&bcachefs, FIELD_BCACHEFS_SUBVOLUME, "ei_subvol"},
    {&overlay, FIELD_OVERLAY_UPPER, "__upperdentry.d_inode"},
    {&overlay, FIELD_OVERLAY_LOWER_COUNT, "oe.__numlower"},
    {&overlay, FIELD_OVERLAY_LOWER, "oe.__lowerstack.dentry.d_inode"},
    {&overlay, FIELD_OVERLAY_LOWER, "lowerpath.dentry.d_inode"},
    {&overlay, FIELD_OVERLAY_LOWER, "lower"},
};

static const struct btf_type *plain_type(const struct btf *btf, u32 id)
{
    return btf__type_by_id(btf, btf__resolve_type(btf, id));
}

/* Adds the member's offset to *offset, and returns its type or NULL. */
static const struct btf_type *find_member(const struct btf *btf, const struct btf_type *type,
                                          const char *name, s32 *offset)
{
    for (u32 i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
        const struct btf_member *member = &btf_members(type)[i];
        const struct btf_type *found = plain_type(btf, member->type);
        const char *own = btf__name_by_offset(btf, member->name_off);
        if (*own ? text_equal(own, name) : !!(found = find_member(btf, found, name, offset))) {
            *offset += (s32)(btf_member_bit_offset(type, i) / 8);
            return found;
        }
    }
    return NULL;
}

static bool find_path(const struct btf *btf, const struct filesystem *filesystem, const char *text,
                      struct field_path *path)
{
    s32 id = btf__find_by_name_kind(btf, filesystem->type, BTF_KIND_STRUCT), inode_at = 0;
    const struct btf_type *type = id < 0 ? NULL : btf__type_by_id(btf, id);
    if (!find_member(btf, type, filesystem->member, &inode_at))
        return false;

    *path = (struct field_path){.offsets = {-inode_at}, .steps = 1};
    _cleanup_free_ char *copy = xstrdup(text);
    for (char *rest = copy, *name; type && (name = strsep(&rest, "."));) {
        if (btf_is_array(type)) {
            type = plain_type(btf, btf_array(type)->type);
        } else if (btf_is_ptr(type) && path->steps < FIELD_STEPS) {
            type = plain_type(btf, type->type);
            path->steps++;
        }
        type = find_member(btf, type, name, &path->offsets[path->steps - 1]);
    }
    return type;
}

static void fill_fields(struct ebpf *ebpf, const struct btf *btf, const struct filesystem *of)
{
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        struct field_path *known = &ebpf->shared->inode_fields[places[i].field], found;
        if (places[i].filesystem != of || known->steps ||
            !find_path(btf, of, places[i].path, &found))
            continue;
        memcpy(known->offsets, found.offsets, sizeof(found.offsets));
        __atomic_store_n(&known->steps, found.steps, __ATOMIC_RELEASE);
    }
}

void volumes_describe(struct ebpf *ebpf, struct btf *kernel)
{
    bool built_in = kernel;
    for (size_t i = 0; i < ARRAY_SIZE(filesystems); i++) {
        _cleanup_free_ char *path = xformat("/sys/kernel/btf/%s", filesystems[i]->module);
        bool is_module = !(ebpf->described_modules >> i & 1) && !access(path, F_OK);
        if (!is_module && !built_in)
            continue;
        ebpf->described_modules |= is_module << i;
        kernel = kernel ?: btf__load_vmlinux_btf();
        struct btf *module = kernel && is_module ? btf__parse_split(path, kernel) : NULL;
        if (kernel)
            fill_fields(ebpf, module ?: kernel, filesystems[i]);
        btf__free(module);
    }
    if (!built_in)
        btf__free(kernel);
}

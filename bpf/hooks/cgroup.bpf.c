/*
 * Keeps the names of a monitor's cgroups. A sandbox that lasts a few milliseconds can be removed
 * before user space reads its first event, and then the cgroup tree no longer has its name.
 * For a job, it also notes the cgroups that engines make for containers.
 */
#include "cgroup_name.h"
#include "lib/maps.h"

#define ANCESTORS_MAX 64
#define ID_LEN_MIN 25 /* BuildKit's ids are the shortest */
#define NAME_SEARCHED 96

struct kernfs_node___named {
    const char *name;
} __attribute__((preserve_access_index));

/* The top of the watched subtree, or 0 for the whole host. */
const volatile u64 top_cgroup;

/* User space sets the size. Old names are expected to be evicted. */
MAP(cgroup_names, LRU_HASH, 1, u64, struct cgroup_name);

SHARED_INLINE const struct cgroup *parent_of(const struct cgroup *cgroup)
{
    return (const void *)BPF_CORE_READ(cgroup, self.parent);
}

SHARED_INLINE bool is_watched(const struct cgroup *cgroup)
{
    for (int i = 0; top_cgroup && cgroup && i < ANCESTORS_MAX; i++) {
        if (BPF_CORE_READ(cgroup, kn, id) == top_cgroup)
            return true;
        cgroup = parent_of(cgroup);
    }
    return !top_cgroup;
}

/* Both tracepoints also fire for cgroup v1, whose ids mean something else. */
struct cgroup_root___numbered {
    int hierarchy_id;
} __attribute__((preserve_access_index));

struct cgroup___rooted {
    struct cgroup_root___numbered *root;
} __attribute__((preserve_access_index));

/* Engines put a container's random id in its cgroup's name. */
__noinline bool has_container_id(const struct cgroup_name *entry)
{
    u64 run = 0, found = 0;
    /* No branches, which the verifier would have to follow in every combination. */
    for (int i = 0; entry && i < NAME_SEARCHED; i++) {
        u64 c = (u8)entry->name[i];
        u64 is_digit = ('0' - 1 - c) & (c - '9' - 1), is_letter = ('a' - 1 - c) & (c - 'z' - 1);
        run = (run + 1) & (u64)((s64)(is_digit | is_letter) >> 63);
        found |= ID_LEN_MIN - 1 - run;
    }
    return found >> 63;
}

SHARED_INLINE int keep_name(const struct cgroup *cgroup, bool is_new)
{
    const struct cgroup___rooted *rooted = (const void *)cgroup;
    if (BPF_CORE_READ(rooted, root, hierarchy_id) || !is_watched(cgroup))
        return 0;
    const struct cgroup *parent = parent_of(cgroup);
    const struct kernfs_node___named *node = (const void *)BPF_CORE_READ(cgroup, kn);
    u64 id = BPF_CORE_READ(cgroup, kn, id);
    struct cgroup_name entry = {.parent = BPF_CORE_READ(parent, kn, id)};
    bpf_probe_read_kernel_str(entry.name, sizeof(entry.name), BPF_CORE_READ(node, name));
    bpf_map_update_elem(&cgroup_names, &id, &entry, BPF_ANY);
    if (settings.follows_containers && is_new &&
        (has_container_id(&entry) || bpf_map_lookup_elem(&new_containers, &entry.parent)))
        bpf_map_update_elem(&new_containers, &id, &(u8){1}, BPF_ANY);
    return 0;
}

/* The tracepoint on removal fires only after the directory has gone, so a new name is kept too. */
SEC("?raw_tp/cgroup_mkdir")
int on_cgroup_made(struct bpf_raw_tracepoint_args *context)
{
    return keep_name((const void *)context->args[0], true);
}

SEC("?raw_tp/cgroup_rmdir")
int on_cgroup_removed(struct bpf_raw_tracepoint_args *context)
{
    return keep_name((const void *)context->args[0], false);
}

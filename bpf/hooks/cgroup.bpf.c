/*
 * Keeps the names of a monitor's cgroups. A sandbox that lasts a few milliseconds can be removed
 * before user space reads its first event, and then the cgroup tree no longer has its name.
 */
#include "cgroup_name.h"
#include "lib/maps.h"

#define ANCESTORS_MAX 64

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

SHARED_INLINE int keep_name(const struct cgroup *cgroup)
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
    return 0;
}

/* The tracepoint on removal fires only after the directory has gone, so a new name is kept too. */
SEC("?raw_tp/cgroup_mkdir")
int on_cgroup_made(struct bpf_raw_tracepoint_args *context)
{
    return keep_name((const void *)context->args[0]);
}

SEC("?raw_tp/cgroup_rmdir")
int on_cgroup_removed(struct bpf_raw_tracepoint_args *context)
{
    return keep_name((const void *)context->args[0]);
}

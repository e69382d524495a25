#include "sensor/ebpf/cgroup_names.h"

#include "base/text.h"
#include "cgroup_name.h"
#include "sensor/ebpf/skeleton.h"
#include "system/cgroup.h"

#define NAMES_MAX 2048

void cgroup_names_configure(struct ebpf *ebpf)
{
    struct hooks *hooks = ebpf->hooks;
    uint64_t top = 0;
    bool wanted = ebpf->scope == SCOPE_HOST || hooks->rodata->settings.follows_containers ||
                  (ebpf->scope == SCOPE_CGROUP && !cgroup_id(ebpf->cgroup, &top));
    hooks->rodata->top_cgroup = top;
    bpf_map__set_max_entries(hooks->maps.cgroup_names, wanted ? NAMES_MAX : 1);
    bpf_program__set_autoload(hooks->progs.on_cgroup_made, wanted);
    bpf_program__set_autoload(hooks->progs.on_cgroup_removed, wanted);
}

char *ebpf_cgroup_path(struct sensor *sensor, uint64_t id)
{
    int names = bpf_map__fd(ebpf_of(sensor)->hooks->maps.cgroup_names);
    _cleanup_free_ char *below = xstrdup("");
    for (struct cgroup_name removed; strlen(below) < PATH_MAX; id = removed.parent) {
        _cleanup_free_ char *living = cgroup_path_of_id(id);
        if (living)
            return xformat("%s%s", *below && text_equal(living, "/") ? "" : living, below);
        if (bpf_map_lookup_elem(names, &id, &removed))
            break;
        _cleanup_free_ char *shorter = below;
        below = xformat("/%.*s%s", NAME_MAX, removed.name, shorter);
    }
    return NULL;
}

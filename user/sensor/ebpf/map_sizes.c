/* The sizes of the sensor's tables and of its queue, for one command or for a monitor. */
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

#define MIB (1U << 20)
#define RUN_QUEUE (8 * MIB)
#define IDLE_MONITOR_QUEUE (4 * MIB)
/* How much of the queue one cgroup may fill. */
#define QUOTA (LARGE_QUEUE_SIZE / 2)
/* It must be well below the size of each swept table. */
#define SWEEP_AFTER 1024

/* How many times larger a monitor's table is. One that evicts takes all of its memory at once. */
static unsigned monitor_scale(enum bpf_map_type type)
{
    if (type == BPF_MAP_TYPE_HASH)
        return 4;
    return type == BPF_MAP_TYPE_LRU_HASH ? 2 : 1;
}

static void shrink_unused(struct hooks *hooks, const struct sensor_options *options)
{
    struct bpf_map *for_enforcement[] = {hooks->maps.allowed_names, hooks->maps.opened,
                                         hooks->maps.resolvers,     hooks->maps.holds,
                                         hooks->maps.denials,       hooks->maps.container_lists};
    for (size_t i = 0; !options->enforce && i < ARRAY_SIZE(for_enforcement); i++)
        bpf_map__set_max_entries(for_enforcement[i], 1);
    if (!options->follows_containers)
        bpf_map__set_max_entries(hooks->maps.new_containers, 1);
}

void maps_configure(struct hooks *hooks, const struct sensor_options *options)
{
    bool monitor = options->scope != SCOPE_CHILDREN;
    struct bpf_map *map;
    bpf_object__for_each_map(map, hooks->obj)
    {
        unsigned scale = monitor ? monitor_scale(bpf_map__type(map)) : 1;
        bpf_map__set_max_entries(map, bpf_map__max_entries(map) * scale);
    }
    shrink_unused(hooks, options);
    bpf_map__set_max_entries(hooks->maps.queue, monitor ? IDLE_MONITOR_QUEUE : RUN_QUEUE);
    hooks->rodata->settings.quota_size = QUOTA;
    hooks->rodata->settings.sweep_after =
        (u64)SWEEP_AFTER * (monitor ? monitor_scale(BPF_MAP_TYPE_HASH) : 1);
}

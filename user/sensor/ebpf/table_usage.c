/*
 * Measures how full the kernel's LRU tables are, and how many entries they have evicted. The kernel
 * evicts silently, so evictions are worked out as entries added, less those removed, less those
 * present. See bpf/lib/table.h.
 */
#include "base/log.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

#define BATCH 1024

static int counts_fd(const struct ebpf *ebpf)
{
    return bpf_map__fd(ebpf->hooks->maps.table_counts);
}

int kernel_tables_init(struct ebpf *ebpf)
{
    struct bpf_map *map;
    bpf_object__for_each_map(map, ebpf->hooks->obj)
    {
        struct bpf_map_info info = {0};
        if (bpf_map__type(map) != BPF_MAP_TYPE_LRU_HASH)
            continue;
        if (bpf_obj_get_info_by_fd(bpf_map__fd(map), &info, &(u32){sizeof(info)}) ||
            bpf_map_update_elem(counts_fd(ebpf), &info.id, &(struct table_count){0}, BPF_ANY))
            return log_errno(errno, "cannot count the evictions from %s", bpf_map__name(map));
        if (ebpf->tables.count == KERNEL_TABLES_MAX)
            return log_error(E2BIG, "the sensor has more tables than KERNEL_TABLES_MAX");
        _Atomic int64_t *added = &ebpf->counts->added[ebpf->tables.count];
        *array_push(&ebpf->tables) =
            (struct kernel_table){.map = map,
                                  .name = xformat("kernel_%s", bpf_map__name(map)),
                                  .id = info.id,
                                  .added = added};
    }
    return 0;
}

static int count_entries(const struct bpf_map *map, uint64_t *entries)
{
    size_t values_size = (size_t)BATCH * bpf_map__value_size(map);
    _cleanup_free_ void *keys = xalloc((size_t)BATCH * bpf_map__key_size(map));
    _cleanup_free_ void *values = xalloc(values_size);
    int err = 0;
    u32 bucket;
    *entries = 0;
    for (void *from = NULL; !err; from = &bucket) {
        u32 count = BATCH;
        err = bpf_map_lookup_batch(bpf_map__fd(map), from, &bucket, keys, values, &count, NULL);
        *entries += count;
    }
    /* A stream's entry has the last bytes written, which may be secret. */
    explicit_bzero(values, values_size);
    return err == -ENOENT ? 0 : err;
}

/*
 * The hooks keep changing a table while its entries are counted. Taking the additions from before
 * the count and the removals from after it gives a number of evictions that is never too high. A
 * later count at a quiet moment gives the exact number.
 */
static void recount(const struct ebpf *ebpf, struct kernel_table *table)
{
    struct table_count before, after;
    uint64_t entries;
    if (bpf_map_lookup_elem(counts_fd(ebpf), &table->id, &before) ||
        !memcmp(&before, &table->counted, sizeof(before)) || count_entries(table->map, &entries) ||
        bpf_map_lookup_elem(counts_fd(ebpf), &table->id, &after))
        return;
    int64_t missing = (int64_t)(before.added - after.removed - entries) + *table->added;
    table->evictions = MAX((int64_t)table->evictions, missing);
    table->entries = entries;
    table->counted = before;
}

size_t ebpf_table_usage(struct sensor *sensor, struct table_use *uses, size_t room)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    size_t count = MIN(room, ebpf->tables.count);
    for (size_t i = 0; i < count; i++) {
        struct kernel_table *table = &ebpf->tables.items[i];
        recount(ebpf, table);
        uses[i] = (struct table_use){table->name, table->entries, bpf_map__max_entries(table->map),
                                     table->evictions};
    }
    return count;
}

static int note_change(struct ebpf *ebpf, const struct bpf_map *map, int err, int change)
{
    array_each(table, &ebpf->tables) {
        if (!err && table->map == map)
            *table->added += change;
    }
    return err;
}

int kernel_table_add(struct ebpf *ebpf, const struct bpf_map *map, const void *key,
                     const void *value)
{
    return note_change(ebpf, map, bpf_map_update_elem(bpf_map__fd(map), key, value, BPF_NOEXIST),
                       1);
}

int kernel_table_remove(struct ebpf *ebpf, const struct bpf_map *map, const void *key)
{
    return note_change(ebpf, map, bpf_map_delete_elem(bpf_map__fd(map), key), -1);
}

void kernel_tables_free(struct ebpf *ebpf)
{
    array_each(table, &ebpf->tables)
        free(table->name);
    array_free(&ebpf->tables);
}

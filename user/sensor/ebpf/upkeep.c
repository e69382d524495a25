/* The supervisor's periodic work on the sensor: it sweeps the table of files, and counts losses. */
#include <sys/stat.h>

#include "base/clock.h"
#include "base/inode.h"
#include "base/log.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"
#include "sensor/ebpf/trampolines.h"

/* When the table of files is swept, a mark that is older than this does not keep its file there. */
#define STALE_MARK HOUR
#define SWEEP_EVERY (5 * MINUTE)

static uint64_t count_misses(const struct ebpf *ebpf)
{
    uint64_t misses = ebpf->functions ? function_hooks_count_misses(ebpf->functions) : 0;
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        /* on_tcp_state is left out, since it also runs in interrupts for unwatched sockets. */
        if (program != ebpf->hooks->progs.on_tcp_state)
            misses += count_skipped_runs(bpf_program__fd(program));
    }
    return misses;
}

struct known_file {
    struct channel_id id;
    struct file_state state;
};

typedef ARRAY(struct known_file) file_list;

static void list_files(const struct bpf_map *map, file_list *files)
{
    struct known_file file;
    for (void *last = NULL; files->count < bpf_map__max_entries(map); last = &file.id) {
        if (bpf_map_get_next_key(bpf_map__fd(map), last, &file.id) ||
            bpf_map_lookup_elem(bpf_map__fd(map), &file.id, &file.state))
            break;
        *array_push(files) = file;
    }
}

/*
 * Drops the files that have neither a recent mark nor a uprobe: the credential files if credentials
 * is set, and otherwise the rest. Returns how many were dropped.
 */
static size_t drop_files(struct ebpf *ebpf, const file_list *files, bool credentials, uint64_t now)
{
    size_t dropped = 0;
    array_each(file, files) {
        bool credential = file->state.flags & FILE_CREDENTIAL;
        bool marked = file->state.mark && file->state.mark + STALE_MARK > now;
        if (credential != credentials || marked || table_peek(ebpf->probed, KEY(file->id)))
            continue;
        dropped += !bpf_map_delete_elem(bpf_map__fd(ebpf->hooks->maps.files), &file->id);
        ebpf->counts->lost[LOST_FILES] += credential || file->state.mark;
    }
    return dropped;
}

/*
 * Makes room in the table of files. No hook sees a file being deleted, so a monitor's table fills
 * with files that are gone. Credential files are dropped last. One that still exists is recognised
 * again when it is next opened by its name.
 */
static void sweep_files(struct ebpf *ebpf, uint64_t now)
{
    const struct bpf_map *map = ebpf->hooks->maps.files;
    size_t half = bpf_map__max_entries(map) / 2;
    file_list files = {0};
    list_files(map, &files);
    if (files.count > half && files.count - drop_files(ebpf, &files, false, now) > half + half / 2)
        drop_files(ebpf, &files, true, now);
    array_free(&files);
    ebpf->last_sweep = now;
}

/* Warns if the watched cgroup was removed and made again. The hooks still watch the old one. */
static void notice_replaced_cgroup(struct ebpf *ebpf)
{
    struct stat watched, named;
    if (ebpf->scope != SCOPE_CGROUP || ebpf->counts->lost[LOST_CGROUP] ||
        fstat(ebpf->cgroup_fd, &watched) || stat(ebpf->cgroup, &named) ||
        is_same_inode(&watched, &named))
        return;
    log_warning("%s was removed and made again, and the new one is not watched: restart credtrace",
                ebpf->cgroup);
    ebpf->counts->lost[LOST_CGROUP] = 1;
}

void ebpf_maintain(struct sensor *sensor)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    uint64_t now = clock_read(CLOCK_BOOTTIME), overflows = ebpf->shared->losses[LOSS_FILE_TABLE];
    if (now >= ebpf->last_sweep + (overflows > ebpf->seen_file_overflows ? SECOND : SWEEP_EVERY)) {
        sweep_files(ebpf, now);
        ebpf->seen_file_overflows = overflows;
    }
    volumes_describe(ebpf, NULL);
    notice_replaced_cgroup(ebpf);
    ebpf->counts->lost[LOST_HOOK_RUNS] = count_misses(ebpf);
    ebpf->counts->lost[LOST_UPROBES_EVICTED] = table_evictions(ebpf->probed);
}

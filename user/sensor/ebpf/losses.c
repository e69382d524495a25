/* What the sensor has dropped, and the upkeep that leaves room in its table of files. */
#include <sys/stat.h>

#include "base/clock.h"
#include "base/inode.h"
#include "base/log.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

/* A full table of files gives up marks that are older than this. */
#define STALE_MARK HOUR
#define SWEEP_EVERY (5 * MINUTE)

static const char *const loss_names[LOSSES] = {
    [LOSS_MINOR_EVENT] = "queue_full_minor",
    [LOSS_EVENT] = "queue_full",
    [LOSS_MATCH] = "queue_full_match",
    [LOSS_COPY] = "queue_full_copy",
    [LOSS_RACE] = "race_copy_dropped",
    [LOSS_UNREADABLE] = "memory_unreadable",
    [LOSS_PATH] = "path_too_long",
    [LOSS_REPLY] = "reply_too_long",
    [LOSS_PROCESS_TABLE] = "sensor_processes_full",
    [LOSS_FILE_TABLE] = "sensor_files_full",
    [LOSS_NAME_TABLE] = "sensor_names_full",
    [LOSS_CHANNEL_TABLE] = "sensor_channels_full",
    [LOSS_SOCKET_TABLE] = "sensor_sockets_full",
    [LOSS_DENIAL_TABLE] = "sensor_denials_full",
    [LOSS_ANSWER_TABLE] = "sensor_answers_full",
    [LOSS_NO_MEMORY] = "sensor_out_of_memory",
};

/* The kernel skips a program that it finds running already on the same processor. */
static uint64_t count_misses(const struct ebpf *ebpf)
{
    uint64_t misses = 0;
    struct bpf_program *program;
    bpf_object__for_each_program(program, ebpf->hooks->obj)
    {
        struct bpf_prog_info info = {0};
        u32 size = sizeof(info);
        /* This one also runs in interrupts, for sockets that are of no interest. */
        if (program != ebpf->hooks->progs.on_tcp_state && bpf_program__fd(program) >= 0 &&
            !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
            misses += info.recursion_misses;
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

/* Drops the credential files, or the others, that bear neither a fresh mark nor a probe. */
static size_t drop_files(struct ebpf *ebpf, const file_list *files, bool credentials, uint64_t now)
{
    size_t dropped = 0;
    array_each(file, files) {
        bool credential = file->state.flags & FILE_CREDENTIAL;
        bool marked = file->state.mark && file->state.mark + STALE_MARK > now;
        if (credential != credentials || marked || table_peek(ebpf->probed, KEY(file->id)))
            continue;
        dropped += !bpf_map_delete_elem(bpf_map__fd(ebpf->hooks->maps.files), &file->id);
        ebpf->files_evicted += credential || file->state.mark;
    }
    return dropped;
}

/*
 * No hook sees a file go, so a monitor's table fills with files that are long gone. Credential
 * files go last. One that is still there is known again when it is opened under its name.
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

/* A cgroup that is made again under the same name is another one, and no hook looks into it. */
static bool notice_replaced_cgroup(struct ebpf *ebpf)
{
    struct stat watched, named;
    if (ebpf->scope != SCOPE_CGROUP || ebpf->cgroup_replaced || fstat(ebpf->cgroup_fd, &watched) ||
        stat(ebpf->cgroup, &named) || is_same_inode(&watched, &named))
        return false;
    log_warning("%s was removed and made again, and the new one is not watched: restart credtrace",
                ebpf->cgroup);
    return ebpf->cgroup_replaced = true;
}

static void report(loss_handler *handler, void *context, const char *cause, uint64_t count)
{
    if (count)
        handler(cause, count, context);
}

void ebpf_report_losses(struct sensor *sensor, loss_handler *handler, void *context)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    bool overflowed =
        ebpf->shared->losses[LOSS_FILE_TABLE] != ebpf->reported_losses[LOSS_FILE_TABLE];
    for (size_t i = 0; i < LOSSES; i++) {
        uint64_t total = __atomic_load_n(&ebpf->shared->losses[i], __ATOMIC_RELAXED);
        report(handler, context, loss_names[i], total - ebpf->reported_losses[i]);
        ebpf->reported_losses[i] = total;
    }

    uint64_t now = clock_read(CLOCK_BOOTTIME), misses = count_misses(ebpf);
    if (now >= ebpf->last_sweep + (overflowed ? SECOND : SWEEP_EVERY))
        sweep_files(ebpf, now);
    volumes_describe(ebpf, false);
    report(handler, context, "cgroup_replaced", notice_replaced_cgroup(ebpf));
    report(handler, context, "hook_skipped", misses - ebpf->reported_misses);
    report(handler, context, "sensor_files_evicted", ebpf->files_evicted);
    report(handler, context, "uprobe_refused", ebpf->unprobed);
    uint64_t detached = ebpf->probed ? table_evictions(ebpf->probed) : 0;
    report(handler, context, "uprobes_evicted", detached - ebpf->reported_detached);
    ebpf->reported_detached = detached;
    ebpf->reported_misses = misses;
    ebpf->files_evicted = ebpf->unprobed = 0;
}

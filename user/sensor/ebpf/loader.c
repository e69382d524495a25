/* The eBPF sensor's operations in the supervisor. */
#include <fcntl.h>
#include <malloc.h>

#include "base/log.h"
#include "privsep/ipc.h"
#include "privsep/worker.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"
#include "sensor/ebpf/uprobe.h"
#include "sensor/features.h"
#include "system/untrusted.h"

static pid_t find_heir(pid_t pid, void *context)
{
    const struct ebpf *ebpf = context;
    u32 heir = NO_HEIR;
    bpf_map_lookup_elem(bpf_map__fd(ebpf->hooks->maps.root_heirs), &pid, &heir);
    return (pid_t)heir;
}

/* Tells the hooks which of the supervisor's children are credtrace's own, and so not watched. */
static void publish_workers(const pid_t *pids, size_t count, bool forking, void *context)
{
    volatile struct shared_state *shared = context;
    for (size_t i = 0; i < WORKERS_MAX; i++)
        shared->worker_pids[i] = i < count ? pids[i] : 0;
    shared->forking_own = forking;
}

static void prepare(struct sensor *sensor, _unused_ struct strings *environment)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    untrusted_set_heir_finder(find_heir, ebpf);
    workers_listen(publish_workers, ebpf->shared);
    adopt_offer_service(ebpf);
    large_queue_offer_service(ebpf);
    probes_offer_service(ebpf);
}

/*
 * The analyser gets the maps and the request program, but no BPF link. So the hooks are detached
 * when the supervisor ends.
 */
static void list_descriptors(struct sensor *sensor, fd_list *fds)
{
    const struct hooks *hooks = ebpf_of(sensor)->hooks;
    struct bpf_map *map;
    bpf_object__for_each_map(map, hooks->obj)
    {
        *array_push(fds) = bpf_map__fd(map);
    }
    *array_push(fds) = bpf_program__fd(hooks->progs.on_request);
}

static int attach(struct sensor *sensor)
{
    inspector_wait(ebpf_of(sensor)->inspector);
    return ebpf_attach(ebpf_of(sensor));
}

/* The command needs no preparation, since the hooks see it from the kernel. */
static int enter(_unused_ struct sensor *sensor, _unused_ const char *command,
                 _unused_ const char **launcher)
{
    return 0;
}

static void set_unread(struct sensor *sensor, bool unread)
{
    ebpf_of(sensor)->shared->unsupervised = unread;
}

static void free_ebpf(struct sensor *sensor)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    sensor->source->close(sensor);
    large_queue_close(ebpf);
    probes_stop(ebpf);
    untrusted_set_heir_finder(NULL, NULL);
    workers_listen(NULL, NULL);
    kernel_tables_free(ebpf);
    function_hooks_free(&ebpf->functions);
    hooks__destroy(ebpf->hooks);
    ipc_unshare(ebpf->counts, sizeof(*ebpf->counts));
    close_fd(&ebpf->cgroup_fd);
    strings_free(&sensor->refusals);
    free(ebpf->cgroup);
    free(ebpf);
}

static const struct loader_ops loader = {
    .prepare = prepare,
    .list_descriptors = list_descriptors,
    .attach = attach,
    .enter = enter,
    .maintain = ebpf_maintain,
    .set_unread = set_unread,
    .free = free_ebpf,
};

int ebpf_sensor_new(struct sensor **out, const struct sensor_options *options)
{
    struct ebpf *ebpf = xalloc(sizeof(*ebpf));
    _cleanup_(sensor_free) struct sensor *sensor = &ebpf->sensor;
    *sensor =
        (struct sensor){"ebpf", &ebpf_source, &ebpf_interest, &loader, .in_kernel = true, .fd = -1};
    ebpf->counts = ipc_share(sizeof(*ebpf->counts));
    ebpf->inspector = options->inspector;
    probes_init(ebpf);
    ebpf->link_shelter = ebpf->large_queue = -1;
    ebpf->scope = options->scope;
    ebpf->is_dry_run = options->dry_run;
    ebpf->cgroup = xstrdup(options->cgroup);
    ebpf->cgroup_fd = ebpf->cgroup ? open(ebpf->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (ebpf->cgroup && ebpf->cgroup_fd < 0)
        return log_errno(errno, "cannot open cgroup %s", ebpf->cgroup);

    if (ebpf->inspector && probe_bpf())
        probes_queue_usual(ebpf, options->command, options->search_path);
    int err = ebpf_load(ebpf, options) ?: kernel_tables_init(ebpf);
    if (err)
        return err;
    ebpf->link_shelter = uprobes_open_shelter();
    malloc_trim(0); /* libbpf has freed the kernel's types, and workers are yet to be forked */
    *out = take_ptr(sensor);
    return 0;
}

/* The eBPF sensor's operations, and the reading of its queue. */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/log.h"
#include "sensor/ebpf/cgroup_names.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"
#include "system/reach.h"

/* libbpf reads for as long as events come, unless its callback fails. */
#define BATCH 256
#define BATCH_DONE (-EAGAIN)

static void count_consumed(struct pending_count *count, u64 amount)
{
    __atomic_store_n(&count->consumed, count->consumed + amount, __ATOMIC_RELEASE);
}

static int on_record(void *context, void *record, size_t size)
{
    struct ebpf *ebpf = context;
    if (size == sizeof(struct push)) {
        *array_push(&ebpf->pushes) = *(const struct push *)record;
        return 0;
    }
    const struct event *event = record;
    if (event->type == EVENT_CODE) {
        probes_inspect(ebpf, event);
        count_consumed(&ebpf->shared->inspections, 1);
    }
    ebpf->handler(event, ebpf->context);

    struct queue_quota *quota = &ebpf->shared->quotas[event->slot % QUEUE_QUOTAS];
    count_consumed(&quota->bytes, size);
    if (event->flags & EVENT_UNLEARNED)
        count_consumed(&quota->unlearned_reads, 1);
    return --ebpf->batch ? 0 : BATCH_DONE;
}

static int drain(struct sensor *sensor, event_handler *handler, void *context)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    ebpf->handler = handler;
    ebpf->context = context;
    ebpf->batch = BATCH;
    ebpf->shared->survey_done = true;
    int result = ring_buffer__consume(ebpf->queue);
    if (ebpf->pushes.count)
        ebpf->send_pushes(ebpf->pushes.items, ebpf->pushes.count, ebpf->push_context);
    ebpf->pushes.count = 0;
    /* What comes between these two lines leaves the descriptor readable, so no poll() sleeps. */
    if (result != BATCH_DONE)
        __atomic_store_n(&ebpf->shared->wake_wanted, 1, __ATOMIC_SEQ_CST);
    if (result != BATCH_DONE && ebpf->send_pushes)
        denials_report(ebpf);
    return result == BATCH_DONE ? 1 : MIN(result, 0);
}

static void finish(struct sensor *sensor)
{
    ebpf_of(sensor)->finishing = true;
}

static pid_t find_heir(pid_t pid, void *context)
{
    const struct ebpf *ebpf = context;
    u32 heir = NO_HEIR;
    bpf_map_lookup_elem(bpf_map__fd(ebpf->hooks->maps.root_heirs), &pid, &heir);
    return (pid_t)heir;
}

static int attach(struct sensor *sensor, const char *command, struct strings *environment)
{
    reach_follow_heirs(find_heir, ebpf_of(sensor));
    probes_start(ebpf_of(sensor), command, environment);
    return ebpf_attach(ebpf_of(sensor));
}

static void flag_file(struct sensor *sensor, const struct channel_id *id, enum file_flag flag)
{
    struct request request = {.type = REQUEST_FLAG_FILE, .id = *id, .flags = flag};
    ebpf_request(ebpf_of(sensor), &request);
}

static void watch_file(struct sensor *sensor, const struct channel_id *id)
{
    flag_file(sensor, id, FILE_CREDENTIAL);
}

static void ignore_file(struct sensor *sensor, const struct channel_id *id)
{
    flag_file(sensor, id, FILE_IGNORED);
}

static void watch_replies(struct sensor *sensor, const struct address *address, uint16_t port)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    struct endpoint endpoint = {.port = port};
    memcpy(endpoint.address, address->bytes, sizeof(endpoint.address));
    if (bpf_map_update_elem(bpf_map__fd(ebpf->hooks->maps.watched_replies), &endpoint, &(u8){1},
                            BPF_ANY))
        __atomic_fetch_add(&ebpf->shared->losses[LOSS_NAME_TABLE], 1, __ATOMIC_RELAXED);
}

static void watch_inputs(struct sensor *sensor, const struct event *event)
{
    struct request request = {.type = REQUEST_WATCH_INPUTS, .key = event->key};
    ebpf_request(ebpf_of(sensor), &request);
}

static void copy_inputs(struct sensor *sensor, const struct event *event)
{
    struct request request = {.type = REQUEST_COPY_INPUTS, .key = event->key};
    ebpf_request(ebpf_of(sensor), &request);
}

static int identify(struct sensor *sensor, int fd, struct channel_id *id)
{
    struct request request = {.type = REQUEST_IDENTIFY, .fd = fd};
    int err = ebpf_request(ebpf_of(sensor), &request);
    *id = request.id;
    return err;
}

static void unmark_process(struct sensor *sensor, const struct event *event)
{
    struct request request = {.type = REQUEST_UNMARK_PROCESS, .key = event->key};
    request.marks[0] = request.marks[1] = event->mark;
    ebpf_request(ebpf_of(sensor), &request);
}

static void unmark_channel(struct sensor *sensor, const struct event *event)
{
    const struct channel *channel = &event->write.channel;
    struct request request = {
        .type = channel->kind == CHANNEL_FILE ? REQUEST_UNMARK_FILE : REQUEST_UNMARK_STREAM,
        .id = channel->inbox ? (struct channel_id){.inode = channel->inbox} : channel->id,
        .marks = {event->mark, event->time},
    };
    ebpf_request(ebpf_of(sensor), &request);
}

static int open_source(struct sensor *sensor)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    ebpf->request_slot = SLOT_ANALYSER;
    void *filter = mmap(NULL, sizeof(struct value_filter), PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(ebpf->hooks->maps.filter), 0);
    if (filter == MAP_FAILED)
        return log_errno(errno, "cannot map the value filter");
    sensor->filter = filter;
    sensor->fd = bpf_map__fd(ebpf->hooks->maps.queue);
    ebpf->queue = ring_buffer__new(sensor->fd, on_record, ebpf, NULL);
    return ebpf->queue ? 0 : log_errno(errno, "cannot map the sensor's queue");
}

static void close_source(struct sensor *sensor)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    ring_buffer__free(take_ptr(ebpf->queue));
    array_free(&ebpf->pushes);
    if (sensor->filter)
        munmap(take_ptr(sensor->filter), sizeof(struct value_filter));
}

/* The hooks see the command wherever it goes. */
static int enter(_unused_ struct sensor *sensor, _unused_ const char *command,
                 _unused_ const char **launcher)
{
    return 0;
}

static void free_ebpf(struct sensor *sensor)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    close_source(sensor);
    reach_follow_heirs(NULL, NULL);
    probes_stop(ebpf);
    census_free(ebpf);
    hooks__destroy(ebpf->hooks);
    close_fd(&ebpf->cgroup_fd);
    free(ebpf->cgroup);
    free(ebpf);
}

static const struct source_ops source = {
    .open = open_source,
    .drain = drain,
    .report_losses = ebpf_report_losses,
    .census = ebpf_census,
    .finish = finish,
    .close = close_source,
    .identify = identify,
    .cgroup_path = ebpf_cgroup_path,
};

static const struct interest_ops interest = {
    .watch_path = ebpf_watch_path,
    .watch_file = watch_file,
    .ignore_file = ignore_file,
    .watch_variable = ebpf_watch_variable,
    .watch_inputs = watch_inputs,
    .copy_inputs = copy_inputs,
    .watch_replies = watch_replies,
    .adopt = ebpf_adopt,
    .unmark_process = unmark_process,
    .unmark_channel = unmark_channel,
};

static const struct loader_ops loader = {.attach = attach, .enter = enter, .free = free_ebpf};

int ebpf_sensor_new(struct sensor **out, const struct sensor_options *options)
{
    struct ebpf *ebpf = xalloc(sizeof(*ebpf));
    _cleanup_(sensor_free) struct sensor *sensor = &ebpf->sensor;
    *sensor = (struct sensor){"ebpf", &source, &interest, &loader, .fd = -1};
    ebpf->scope = options->scope;
    ebpf->cgroup = xstrdup(options->cgroup);
    ebpf->cgroup_fd = ebpf->cgroup ? open(ebpf->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (ebpf->cgroup && ebpf->cgroup_fd < 0)
        return log_errno(errno, "cannot open cgroup %s", ebpf->cgroup);

    int err = ebpf_load(ebpf, options) ?: census_start(ebpf);
    if (err)
        return err;
    volumes_describe(ebpf, true);
    *out = take_ptr(sensor);
    return 0;
}

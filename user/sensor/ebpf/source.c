/* Reads the eBPF sensor's queue. Only the analyser maps it, since events hold secrets. */
#include <sys/mman.h>

#include "base/log.h"
#include "sensor/ebpf/cgroup_names.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

/*
 * libbpf reads events for as long as they come, unless its callback fails. So the callback returns
 * BATCH_DONE after this many, to let the analyser do its other work.
 */
#define BATCH 256
#define BATCH_DONE (-EAGAIN)

/*
 * An event leaves the queue only once it has been handled. If an analyser dies while handling one,
 * its successor finds that event first, with in_event still set, and skips it. Otherwise one event
 * could kill every analyser in turn.
 */
static void handle(struct ebpf *ebpf, const struct event *event)
{
    volatile u8 *in_event = &ebpf->shared->in_event;
    if (!*in_event) {
        *in_event = true;
        if (event->type == EVENT_CODE)
            probes_inspect(ebpf, event);
        ebpf->handler(event, ebpf->context);
    }
    *in_event = false;
}

static int on_record(void *context, void *record, size_t size)
{
    struct ebpf *ebpf = context;
    if (size == sizeof(struct push)) {
        *array_push(&ebpf->pushes) = *(const struct push *)record;
        return 0;
    }
    const struct event *event = record;
    handle(ebpf, event);

    struct queue_quota *quota = &ebpf->shared->quotas[event->slot % QUEUE_QUOTAS];
    count_consumed(&quota->bytes, size);
    if (event->flags & EVENT_UNLEARNED)
        count_consumed(&quota->unlearned_reads, 1);
    return --ebpf->batch ? 0 : BATCH_DONE;
}

/* While the hooks change rings, an earlier event may still have gone to the first one. */
static int on_later_record(void *context, void *record, size_t size)
{
    struct ebpf *ebpf = context;
    while (ring_buffer__consume(ebpf->queue) == BATCH_DONE)
        ebpf->batch = BATCH;
    return on_record(ebpf, record, size);
}

static int grow_queue(struct ebpf *ebpf)
{
    ebpf->may_grow_queue = false;
    int ring = large_queue_open(ebpf);
    if (ring < 0) {
        log_line(LOG_LEVEL_WARNING, -ring, "cannot enlarge the sensor's queue");
        return 0;
    }
    ebpf->sensor.fd = ebpf->large_queue = ring;
    ebpf->large_ring = ring_buffer__new(ring, on_later_record, ebpf, NULL);
    return ebpf->large_ring ? 0 : log_errno(errno, "cannot map the sensor's larger queue");
}

static int drain(struct sensor *sensor, event_handler *handler, void *context)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    int err = ebpf->may_grow_queue && ebpf->shared->queue_is_crowded ? grow_queue(ebpf) : 0;
    if (err)
        return err;
    ebpf->handler = handler;
    ebpf->context = context;
    ebpf->batch = BATCH;
    ebpf->shared->survey_done = true;
    int result = ring_buffer__consume(ebpf->queue);
    if (result >= 0 && ebpf->large_ring)
        result = ring_buffer__consume(ebpf->large_ring);
    if (ebpf->pushes.count)
        ebpf->send_pushes(ebpf->pushes.items, ebpf->pushes.count, ebpf->push_context);
    ebpf->pushes.count = 0;
    /*
     * Asks the hooks for a wake-up. An event that came since the queue was read brings none, but it
     * leaves the descriptor readable, so poll() will not sleep.
     */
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

static int identify(struct sensor *sensor, int fd, struct channel_id *id)
{
    struct request request = {.type = REQUEST_IDENTIFY, .fd = fd};
    int err = ebpf_request(ebpf_of(sensor), &request);
    *id = request.id;
    return err;
}

static int open_source(struct sensor *sensor)
{
    struct ebpf *ebpf = ebpf_of(sensor);
    ebpf->request_slot = SLOT_ANALYSER;
    ebpf->may_grow_queue = ebpf->scope != SCOPE_CHILDREN;
    ebpf->large_queue = -1; /* the supervisor's descriptor is not inherited */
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
    ring_buffer__free(take_ptr(ebpf->large_ring));
    array_free(&ebpf->pushes);
    if (sensor->filter)
        munmap(take_ptr(sensor->filter), sizeof(struct value_filter));
}

const struct source_ops ebpf_source = {
    .open = open_source,
    .drain = drain,
    .report_losses = ebpf_report_losses,
    .table_usage = ebpf_table_usage,
    .finish = finish,
    .close = close_source,
    .identify = identify,
    .cgroup_path = ebpf_cgroup_path,
};

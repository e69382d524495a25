/* The preload sensor's operations in the analyser. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "preload/core/descriptor.h"
#include "sensor/preload/collector.h"
#include "system/cgroup.h"

#define BATCH 256
#define SWEEP_INTERVAL (100 * MILLISECOND)
#define QUEUE_LENGTH_MAX (SHARDS * 1024UL) /* past the usual values of net.unix.max_dgram_qlen */

static int receive_one(struct collector *collector)
{
    const struct datagram *datagram;
    int err = shards_next(&collector->shards, &datagram);
    if (err)
        return err;
    handle_datagram(collector, datagram);
    collector->since_sweep++;
    return 0;
}

/*
 * A sweep waits until the queue is empty, or until more messages have been handled than it can
 * hold. So if one sweep finds a process gone, all of its messages have been handled by the next.
 */
static void sweep_if_due(struct collector *collector, bool drained)
{
    u64 now = clock_read(CLOCK_BOOTTIME);
    if ((!drained && collector->since_sweep < QUEUE_LENGTH_MAX) ||
        (now - collector->swept < SWEEP_INTERVAL && !collector->finishing))
        return;
    tripwires_check(collector);
    processes_sweep(collector);
    collector->swept = now;
    collector->since_sweep = 0;

    collector->unsent =
        MAX(collector->unsent,
            control_read_word(&collector->runtime, offsetof(struct control_block, lost)));
    if (collector->unsent)
        control_write_word(&collector->runtime, offsetof(struct control_block, stalled), false);
}

static int drain(struct sensor *sensor, event_handler *handler, void *context)
{
    struct collector *collector = collector_of(sensor);
    collector->handler = handler;
    collector->context = context;

    struct mmsghdr wakeups[16] = {0};
    recvmmsg(collector->runtime.wakeup, wakeups, ARRAY_SIZE(wakeups), 0, NULL);

    int err = 0;
    for (int i = 0; !err && i < BATCH; i++)
        err = receive_one(collector);
    if (err && err != -EAGAIN)
        return err;
    sweep_if_due(collector, err);
    if (err && collector->finishing && !--collector->finishing) {
        collector->finished = true;
        processes_report_strays(collector);
    }
    return !err || collector->finishing;
}

static void report_losses(struct sensor *sensor, loss_handler *handler, void *context)
{
    collector_report_losses(collector_of(sensor), handler, context);
}

/* It takes one sweep to find that a process is gone, and another to report it. */
static void finish(struct sensor *sensor)
{
    collector_of(sensor)->finishing = 2;
}

static void watch_path(struct sensor *sensor, const char *pattern)
{
    files_watch_path(collector_of(sensor), pattern);
}

static void watch_file(struct sensor *sensor, const struct channel_id *id)
{
    files_watch(collector_of(sensor), id);
}

static void ignore_file(struct sensor *sensor, const struct channel_id *id)
{
    files_ignore(collector_of(sensor), id);
}

static void watch_variable(struct sensor *sensor, const char *name)
{
    control_add_interest(&collector_of(sensor)->runtime, KEY_VARIABLE, TEXT_KEY(name));
}

static void watch_replies(struct sensor *sensor, const struct address *address, uint16_t port)
{
    struct collector *collector = collector_of(sensor);
    struct endpoint service = {.port = port};
    memcpy(service.address, address->bytes, sizeof(service.address));
    table_put(collector->replies, KEY(service), collector);
    control_add_interest(&collector->runtime, KEY_ADDRESS, KEY(service.address));
}

static int identify(struct sensor *sensor _unused_, int fd, struct channel_id *id)
{
    struct descriptor file;
    if (!describe_file(&file, fd, ""))
        return -errno;
    *id = file.id;
    return 0;
}

/*
 * The analyser calls these two while it handles the event, so no mark can be newer than the event.
 */
static void forget_process_mark(struct sensor *sensor, const struct event *event)
{
    struct preload_process *process = table_peek(collector_of(sensor)->processes, KEY(event->key));
    if (process)
        process->mark = 0;
}

static void forget_channel_mark(struct sensor *sensor, const struct event *event)
{
    unmark_channel(collector_of(sensor), &event->write.channel);
}

static void close_source(struct sensor *sensor)
{
    if (!sensor->filter)
        return;
    munmap(take_ptr(sensor->filter), sizeof(*sensor->filter));
    *collector_of(sensor)->in_use = table_count(collector_of(sensor)->processes);
}

static int open_source(struct sensor *sensor)
{
    void *filter = mmap(NULL, sizeof(*sensor->filter), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (filter == MAP_FAILED)
        return log_errno(errno, "cannot make room for the value filter");
    sensor->filter = filter;
    *collector_of(sensor)->in_use = true;
    sensor->fd = collector_of(sensor)->runtime.wakeup;
    return 0;
}

/* The collector's tables are listed with the analyser's own already, by table_named(). */
static size_t list_tables(_unused_ struct sensor *sensor, _unused_ struct table_use *uses,
                          _unused_ size_t room)
{
    return 0;
}

static char *cgroup_path(_unused_ struct sensor *sensor, uint64_t id)
{
    return cgroup_path_of_id(id);
}

/* The library decides for itself which inputs to report, and reaches no engine's containers. */
static void ignore_event(_unused_ struct sensor *sensor, _unused_ const struct event *event)
{
}

static int adopt(_unused_ struct sensor *sensor, _unused_ pid_t pid)
{
    return -ESRCH;
}

const struct source_ops preload_source = {
    .open = open_source,
    .drain = drain,
    .report_losses = report_losses,
    .table_usage = list_tables,
    .finish = finish,
    .close = close_source,
    .identify = identify,
    .cgroup_path = cgroup_path,
};

const struct interest_ops preload_interest = {
    .watch_path = watch_path,
    .watch_file = watch_file,
    .ignore_file = ignore_file,
    .watch_variable = watch_variable,
    .watch_inputs = ignore_event,
    .copy_inputs = ignore_event,
    .watch_replies = watch_replies,
    .adopt = adopt,
    .disown = ignore_event,
    .unmark_process = forget_process_mark,
    .unmark_channel = forget_channel_mark,
};

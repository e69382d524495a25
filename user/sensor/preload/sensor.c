/* The preload sensor's operations. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "preload/core/descriptor.h"
#include "preload/core/program.h"
#include "sensor/preload/collector.h"
#include "system/cgroup.h"

#define BATCH 256
#define SWEEP_INTERVAL (100 * MILLISECOND)
#define QUEUE_LENGTH_MAX (SHARDS * 1024UL) /* past the usual values of net.unix.max_dgram_qlen */

static struct collector *collector_of(struct sensor *sensor)
{
    return container_of(sensor, struct collector, sensor);
}

static int attach(struct sensor *sensor, const char *command, struct strings *environment)
{
    struct collector *collector = collector_of(sensor);
    collector->began = clock_read(CLOCK_REALTIME);
    collector->expects_root = command && !access(command, X_OK);
    runtime_dir_export(&collector->runtime, environment);
    return 0;
}

static int enter(struct sensor *sensor, const char *command, const char **launcher)
{
    if (command && program_inspect(command, NULL) != PROGRAM_PLAIN)
        *launcher = collector_of(sensor)->runtime.launcher;
    struct channel_id outputs[2] = {0};
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct descriptor output;
        /* What goes to /dev/null leaves nothing. */
        if (!S_ISCHR(describe_file(&output, fd, "")) || isatty(fd))
            outputs[fd - STDOUT_FILENO] = output.id;
    }
    int control = collector_of(sensor)->runtime.control;
    return pwrite(control, outputs, sizeof(outputs), offsetof(struct control_block, outputs)) < 0
               ? -errno
               : 0;
}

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

/* What a process sent before it was found gone has been handled by the next sweep. */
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
    struct collector *collector = collector_of(sensor);
    const struct {
        const char *cause;
        u64 count;
    } losses[LOSS_CAUSES] = {
        {"message_unsent", collector->unsent},
        {"library_not_loaded",
         collector->finished && collector->expects_root && !collector->has_root},
        {"message_refused", collector->refused},
        {"process_table_full", table_evictions(collector->processes)},
        {"file_table_full", table_evictions(collector->credential_files)},
        {"mark_table_full", table_evictions(collector->marks)},
    };
    for (size_t i = 0; i < LOSS_CAUSES; i++) {
        if (losses[i].count > collector->losses_reported[i])
            handler(losses[i].cause, losses[i].count - collector->losses_reported[i], context);
        collector->losses_reported[i] = losses[i].count;
    }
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

/* These two are called while the event is being handled, so no mark can be newer than it. */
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
    if (sensor->filter)
        munmap(take_ptr(sensor->filter), sizeof(*sensor->filter));
}

static void free_collector(struct sensor *sensor)
{
    struct collector *collector = collector_of(sensor);
    runtime_dir_close(&collector->runtime, table_count(collector->processes));
    struct table **tables[] = {
        &collector->processes,     &collector->ended,    &collector->credential_files,
        &collector->ignored_files, &collector->programs, &collector->connections,
        &collector->streams,       &collector->ports,    &collector->replies,
        &collector->marks,         &collector->edges,    &collector->outputs,
        &collector->socket_names};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        table_free(tables[i]);
    table_free(&collector->patterns);
    tripwires_free(collector);
    buffer_free(&collector->event);
    shards_free(&collector->shards);
    close_source(sensor);
    free(collector);
}

static int open_source(struct sensor *sensor)
{
    void *filter = mmap(NULL, sizeof(*sensor->filter), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (filter == MAP_FAILED)
        return log_errno(errno, "cannot make room for the value filter");
    sensor->filter = filter;
    sensor->fd = collector_of(sensor)->runtime.wakeup;
    return 0;
}

/* Its tables are counted with the analyser's own. */
static size_t census(_unused_ struct sensor *sensor, _unused_ struct table_use *uses,
                     _unused_ size_t room)
{
    return 0;
}

static char *cgroup_path(_unused_ struct sensor *sensor, uint64_t id)
{
    return cgroup_path_of_id(id);
}

/* The library decides for itself which inputs to report. */
static void watch_inputs(_unused_ struct sensor *sensor, _unused_ const struct event *event)
{
}

static int adopt(_unused_ struct sensor *sensor, _unused_ pid_t pid)
{
    return -ESRCH;
}

static const struct source_ops source = {
    .open = open_source,
    .drain = drain,
    .report_losses = report_losses,
    .census = census,
    .finish = finish,
    .close = close_source,
    .identify = identify,
    .cgroup_path = cgroup_path,
};

static const struct interest_ops interest = {
    .watch_path = watch_path,
    .watch_file = watch_file,
    .ignore_file = ignore_file,
    .watch_variable = watch_variable,
    .watch_inputs = watch_inputs,
    .copy_inputs = watch_inputs,
    .watch_replies = watch_replies,
    .adopt = adopt,
    .unmark_process = forget_process_mark,
    .unmark_channel = forget_channel_mark,
};

static const struct loader_ops loader = {.attach = attach, .enter = enter, .free = free_collector};

/* The library does not see close(), so most of these hold what is long dead until it is evicted. */
static void make_tables(struct collector *collector)
{
    collector->processes = table_named("preload_processes", table_new(1 << 15, free));
    collector->credential_files = table_named("preload_files", table_new(1 << 16, NULL));
    collector->marks = table_named("preload_marks", table_new(1 << 16, free));
    collector->patterns = table_new(SIZE_MAX, NULL);
    collector->ended = table_new(1 << 12, free);
    collector->ignored_files = table_new(1 << 12, NULL);
    collector->programs = table_new(1 << 10, NULL);
    collector->connections = table_new(1 << 14, write_stream_free);
    collector->streams = table_new(1 << 12, write_stream_free);
    collector->outputs = table_new(1 << 4, write_stream_free);
    collector->socket_names = table_new(1 << 12, NULL);
    collector->ports = table_new(1 << 14, free);
    collector->replies = table_new(1 << 10, NULL);
    collector->edges = table_new(1 << 14, free);
}

int preload_sensor_new(struct sensor **out, const struct sensor_options *options)
{
    if (options->scope != SCOPE_CHILDREN)
        return log_error(EINVAL, "the preload sensor sees only programs that it starts");

    struct collector *collector = xalloc(sizeof(*collector));
    _cleanup_(sensor_free) struct sensor *sensor = &collector->sensor;
    *sensor = (struct sensor){"preload", &source, &interest, &loader, .fd = -1};
    collector->parent = options->parent;
    make_tables(collector);
    int err = runtime_dir_open(&collector->runtime);
    if (err)
        return err;
    shards_init(&collector->shards, collector->runtime.shards, collector->runtime.token);
    files_watch_path(collector, "/proc/**/environ");
    files_watch_path(collector, "/proc/**/mem");
    *out = take_ptr(sensor);
    return 0;
}

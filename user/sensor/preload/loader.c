/* The preload sensor's operations in the supervisor. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "preload/core/descriptor.h"
#include "preload/core/program.h"
#include "privsep/ipc.h"
#include "sensor/preload/collector.h"

static void prepare(struct sensor *sensor, const char *command, struct strings *environment)
{
    struct collector *collector = collector_of(sensor);
    collector->began = clock_read(CLOCK_REALTIME);
    collector->expects_root = command && !access(command, X_OK);
    runtime_dir_export(&collector->runtime, environment);
    processes_offer_services(collector);
}

static void list_descriptors(struct sensor *sensor, fd_list *fds)
{
    const struct runtime_dir *runtime = &collector_of(sensor)->runtime;
    for (size_t i = 0; i < SHARDS; i++)
        *array_push(fds) = runtime->shards[i];
    *array_push(fds) = runtime->wakeup;
    *array_push(fds) = runtime->control;
}

/* The command's environment attaches it. */
static int attach(_unused_ struct sensor *sensor)
{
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

static void maintain(_unused_ struct sensor *sensor)
{
}

/* Messages wait in their sockets, and a sender gives up by itself if they stay full. */
static void set_unread(_unused_ struct sensor *sensor, _unused_ bool unread)
{
}

static void free_collector(struct sensor *sensor)
{
    struct collector *collector = collector_of(sensor);
    sensor->source->close(sensor);
    runtime_dir_close(&collector->runtime, *collector->in_use);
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
    ipc_unshare(collector->in_use, sizeof(*collector->in_use));
    free(collector);
}

static const struct loader_ops loader = {
    .prepare = prepare,
    .list_descriptors = list_descriptors,
    .attach = attach,
    .enter = enter,
    .maintain = maintain,
    .set_unread = set_unread,
    .free = free_collector,
};

/* The library does not see close(), so most of these hold what is long dead until it is evicted. */
static void make_tables(struct collector *collector)
{
    collector->processes = table_named("preload_processes", table_new(1 << 15, free));
    collector->credential_files = table_named("preload_files", table_new(1 << 16, NULL));
    collector->marks = table_named("preload_marks", table_new(1 << 16, free));
    collector->patterns = table_new(SIZE_MAX, NULL);
    collector->ended = table_new(1 << 12, free);
    collector->ignored_files = table_new(1 << 12, NULL);
    collector->programs = table_new(1 << 10, free);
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
    *sensor = (struct sensor){"preload", &preload_source, &preload_interest, &loader, .fd = -1};
    collector->parent = options->parent;
    collector->inspector = options->inspector;
    collector->in_use = ipc_share(sizeof(*collector->in_use));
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

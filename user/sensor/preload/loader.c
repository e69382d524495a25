/* The preload sensor's operations in the supervisor. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "preload/core/descriptor.h"
#include "preload/core/program.h"
#include "privsep/ipc.h"
#include "sensor/preload/collector.h"

static void prepare(struct sensor *sensor, struct strings *environment)
{
    struct collector *collector = collector_of(sensor);
    collector->began = clock_read(CLOCK_REALTIME);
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

/* There is nothing to do: the command's environment makes it load the library. */
static int attach(_unused_ struct sensor *sensor)
{
    return 0;
}

/* Under --broker, the command has a PID namespace of its own, and the pids that it names differ. */
static void note_namespace(const struct runtime_dir *runtime)
{
    size_t at = offsetof(struct control_block, pid_namespace);
    u64 collectors;
    control_read(runtime, at, &collectors, sizeof(collectors));
    struct stat own;
    if (stat("/proc/self/ns/pid", &own) || own.st_ino == collectors)
        return;
    control_write(runtime, at, &(u64){own.st_ino}, sizeof(u64));
    control_write(runtime, offsetof(struct control_block, is_sandboxed), &(u64){true}, sizeof(u64));
}

static int enter(struct sensor *sensor, const char *command, const char **launcher)
{
    if (command && program_inspect(command, NULL) != PROGRAM_PLAIN)
        *launcher = collector_of(sensor)->runtime.launcher;
    note_namespace(&collector_of(sensor)->runtime);
    struct channel_id outputs[2] = {0};
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct descriptor output;
        /* A device that is no terminal, such as /dev/null, is not an exit. */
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
    collector_free_tables(collector);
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

int preload_sensor_new(struct sensor **out, const struct sensor_options *options)
{
    if (options->scope != SCOPE_CHILDREN)
        return log_error(EINVAL, "the preload sensor sees only programs that it starts");

    struct collector *collector = xalloc(sizeof(*collector));
    _cleanup_(sensor_free) struct sensor *sensor = &collector->sensor;
    *sensor = (struct sensor){"preload", &preload_source, &preload_interest, &loader, .fd = -1};
    collector->parent = options->parent;
    collector->inspector = options->inspector;
    collector->expects_root = options->command && !access(options->command, X_OK);
    collector->in_use = ipc_share(sizeof(*collector->in_use));
    collector_make_tables(collector, SIZE_MAX);
    int err = runtime_dir_open(&collector->runtime);
    if (err)
        return err;
    shards_init(&collector->shards, collector->runtime.shards, collector->runtime.token);
    files_watch_path(collector, "/proc/**/environ");
    files_watch_path(collector, "/proc/**/mem");
    *out = take_ptr(sensor);
    return 0;
}

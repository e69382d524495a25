/* The sensor of a watch that has no process to watch. It has no events, and ignores all it is told.
 */
#include <errno.h>

#include "sensor/loader.h"
#include "system/cgroup.h"

static void do_nothing(_unused_ struct sensor *sensor)
{
}

static int succeed(_unused_ struct sensor *sensor)
{
    return 0;
}

static int drain(_unused_ struct sensor *sensor, _unused_ event_handler *handler,
                 _unused_ void *context)
{
    return 0;
}

static size_t count_tables(_unused_ struct sensor *sensor, _unused_ struct table_use *uses,
                           _unused_ size_t room)
{
    return 0;
}

static void report_losses(_unused_ struct sensor *sensor, _unused_ loss_handler *handler,
                          _unused_ void *context)
{
}

static int identify(_unused_ struct sensor *sensor, _unused_ int fd, struct channel_id *id)
{
    *id = (struct channel_id){0};
    return 0;
}

static char *cgroup_path(_unused_ struct sensor *sensor, uint64_t id)
{
    return cgroup_path_of_id(id);
}

static void ignore_text(_unused_ struct sensor *sensor, _unused_ const char *text)
{
}

static void ignore_id(_unused_ struct sensor *sensor, _unused_ const struct channel_id *id)
{
}

static void ignore_event(_unused_ struct sensor *sensor, _unused_ const struct event *event)
{
}

static void ignore_address(_unused_ struct sensor *sensor, _unused_ const struct address *address,
                           _unused_ uint16_t port)
{
}

static int adopt(_unused_ struct sensor *sensor, _unused_ pid_t pid)
{
    return -ESRCH;
}

static void prepare(_unused_ struct sensor *sensor, _unused_ struct strings *environment)
{
}

static void list_descriptors(_unused_ struct sensor *sensor, _unused_ fd_list *fds)
{
}

static void set_unread(_unused_ struct sensor *sensor, _unused_ bool unread)
{
}

static void free_sensor(struct sensor *sensor)
{
    free(sensor->filter);
    free(sensor);
}

static const struct source_ops source = {
    .open = succeed,
    .drain = drain,
    .report_losses = report_losses,
    .table_usage = count_tables,
    .finish = do_nothing,
    .close = do_nothing,
    .identify = identify,
    .cgroup_path = cgroup_path,
};

static const struct loader_ops loader = {
    .prepare = prepare,
    .list_descriptors = list_descriptors,
    .attach = succeed,
    .maintain = do_nothing,
    .set_unread = set_unread,
    .free = free_sensor,
};

static const struct interest_ops interest = {
    .watch_path = ignore_text,
    .watch_file = ignore_id,
    .ignore_file = ignore_id,
    .watch_variable = ignore_text,
    .watch_inputs = ignore_event,
    .copy_inputs = ignore_event,
    .watch_replies = ignore_address,
    .adopt = adopt,
    .disown = ignore_event,
    .unmark_process = ignore_event,
    .unmark_channel = ignore_event,
};

struct sensor *idle_sensor_new(void)
{
    struct sensor *sensor = xalloc(sizeof(*sensor));
    *sensor = (struct sensor){"none",  &source,  &interest,
                              &loader, .fd = -1, .filter = xalloc(sizeof(struct value_filter))};
    return sensor;
}

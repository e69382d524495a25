#include "idle_sensor.h"

#include <errno.h>

#include "system/cgroup.h"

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

static const struct source_ops source = {
    .report_losses = report_losses, .identify = identify, .cgroup_path = cgroup_path};

static const struct interest_ops interest = {
    .watch_path = ignore_text,
    .watch_file = ignore_id,
    .ignore_file = ignore_id,
    .watch_variable = ignore_text,
    .watch_inputs = ignore_event,
    .copy_inputs = ignore_event,
    .watch_replies = ignore_address,
    .adopt = adopt,
    .unmark_process = ignore_event,
    .unmark_channel = ignore_event,
};

struct sensor idle_sensor(void)
{
    return (struct sensor){"idle", &source, &interest, .fd = -1,
                           .filter = xalloc(sizeof(struct value_filter))};
}

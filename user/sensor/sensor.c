#include "sensor/sensor.h"

#include "sensor/loader.h"
#include "system/untrusted.h"

struct wanted_file {
    struct sensor *sensor;
    const struct channel_id *id;
};

static bool has_id(int fd, const void *context)
{
    const struct wanted_file *wanted = context;
    struct channel_id found;
    return !wanted->sensor->source->identify(wanted->sensor, fd, &found) &&
           !memcmp(&found, wanted->id, sizeof(found));
}

int sensor_open_file(struct sensor *sensor, pid_t pid, const char *path,
                     const struct channel_id *id)
{
    return untrusted_open_known(pid, path, has_id, &(struct wanted_file){sensor, id});
}

void sensor_free(struct sensor **sensor)
{
    struct sensor *taken = take_ptr(*sensor);
    if (taken)
        taken->loader->free(taken);
}

/* Tells the hooks what to look out for. name_filter.c does so for paths and variables. */
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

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

static void disown(struct sensor *sensor, const struct event *event)
{
    struct request request = {.type = REQUEST_DISOWN, .key = event->key, .cgroup = event->cgroup};
    ebpf_request(ebpf_of(sensor), &request);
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

const struct interest_ops ebpf_interest = {
    .watch_path = ebpf_watch_path,
    .watch_file = watch_file,
    .ignore_file = ignore_file,
    .watch_variable = ebpf_watch_variable,
    .watch_inputs = watch_inputs,
    .copy_inputs = copy_inputs,
    .watch_replies = watch_replies,
    .adopt = ebpf_adopt,
    .disown = disown,
    .unmark_process = unmark_process,
    .unmark_channel = unmark_channel,
};

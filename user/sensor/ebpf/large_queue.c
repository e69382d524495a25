/* See ebpf.h. The supervisor makes the ring, and keeps it for any later analyser. */
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/log.h"
#include "privsep/service.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

static void *give_to_hooks(void *context)
{
    const struct ebpf *ebpf = context;
    bpf_map_update_elem(bpf_map__fd(ebpf->hooks->maps.large_queue), &(u32){0}, &ebpf->large_queue,
                        BPF_ANY);
    return NULL;
}

/*
 * The hooks change rings at once, but the update returns only when every running hook has ended.
 * One of those may be waiting for the analyser to make room, so the update has a thread of its own.
 */
static int make_queue(struct ebpf *ebpf)
{
    int ring = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "large_queue", 0, 0, LARGE_QUEUE_SIZE, NULL);
    if (ring < 0)
        return ring;
    ebpf->large_queue = ring;
    int err = pthread_create(&ebpf->queue_giver, NULL, give_to_hooks, ebpf);
    if (err)
        close_fd(&ebpf->large_queue);
    else
        ebpf->queue_maker = getpid();
    return -err;
}

static int serve_queue(_unused_ const struct ipc_message *request, struct ipc_message *reply,
                       void *context)
{
    struct ebpf *ebpf = context;
    int err = ebpf->large_queue < 0 ? make_queue(ebpf) : 0;
    if (err)
        return err;
    int copy = fcntl(ebpf->large_queue, F_DUPFD_CLOEXEC, 0);
    return service_reply_fd(reply, copy < 0 ? -errno : copy);
}

void large_queue_offer_service(struct ebpf *ebpf)
{
    service_offer(serve_queue, ebpf);
}

int large_queue_open(struct ebpf *ebpf)
{
    return service_call_for_fd(serve_queue, ebpf, &(struct ipc_message){0});
}

void large_queue_close(struct ebpf *ebpf)
{
    if (ebpf->queue_maker == getpid())
        pthread_join(ebpf->queue_giver, NULL);
    close_fd(&ebpf->large_queue);
}

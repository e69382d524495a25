/* See ebpf.h. The supervisor makes the ring, and keeps it for any later analyser. */
#include <fcntl.h>

#include "base/log.h"
#include "privsep/service.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

/* The update returns only when no hook that has chosen the first ring is still running. */
static int make_queue(const struct ebpf *ebpf)
{
    _cleanup_close_ int ring =
        bpf_map_create(BPF_MAP_TYPE_RINGBUF, "large_queue", 0, 0, LARGE_QUEUE_SIZE, NULL);
    if (ring < 0)
        return ring;
    return bpf_map_update_elem(bpf_map__fd(ebpf->hooks->maps.large_queue), &(u32){0}, &ring,
                               BPF_ANY)
               ?: take_fd(ring);
}

static int serve_queue(_unused_ const struct ipc_message *request, struct ipc_message *reply,
                       void *context)
{
    struct ebpf *ebpf = context;
    if (ebpf->large_queue < 0)
        ebpf->large_queue = make_queue(ebpf);
    if (ebpf->large_queue < 0)
        return ebpf->large_queue;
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

/*
 * Reports denied packets that no hook has reported. A denial is normally reported when the system
 * call that caused it returns, but some packets are sent outside any call, and some calls block.
 */
#include <errno.h>

#include "base/clock.h"
#include "policy.h"
#include "sensor/ebpf/ebpf.h"
#include "sensor/ebpf/skeleton.h"

/* A denial that is still in the map after this long will not be reported by a returning call. */
#define UNCLAIMED_AFTER (200 * MILLISECOND)

static void report(struct ebpf *ebpf, u64 cookie, const struct denial *denial)
{
    struct {
        struct event event;
        char text[DNS_NAME_MAX];
    } block = {.event = {.type = EVENT_BLOCK,
                         .time = denial->time,
                         .cgroup = denial->cgroup,
                         .pid = denial->pid,
                         .start = denial->start,
                         .flags = denial->flags,
                         .text_size = sizeof(block.text)}};
    block.event.write.channel = (struct channel){.id = {.inode = cookie},
                                                 .peer = denial->peer,
                                                 .kind = denial->kind,
                                                 .netns = denial->netns};
    /*
     * A denial with a pid comes from a write that has not returned, and so has not failed yet. It
     * is reported without an error, which makes the gate cut its socket.
     */
    block.event.write.error = denial->pid ? 0 : EPERM;
    block.event.write.cookie = cookie;
    memcpy(block.text, denial->name, strnlen(denial->name, sizeof(block.text) - 1));
    ebpf->handler(&block.event, ebpf->context);
}

void denials_report(struct ebpf *ebpf)
{
    uint64_t now = clock_read(CLOCK_BOOTTIME);
    if (now < ebpf->denials_due && !ebpf->finishing)
        return;
    ebpf->denials_due = now + UNCLAIMED_AFTER;

    const struct bpf_map *map = ebpf->hooks->maps.denials;
    ARRAY(u64) cookies = {0};
    u64 cookie;
    for (void *last = NULL; cookies.count < bpf_map__max_entries(map) &&
                            !bpf_map_get_next_key(bpf_map__fd(map), last, &cookie);
         last = &cookie)
        *array_push(&cookies) = cookie;

    struct denial denial;
    array_each(key, &cookies) {
        if (!bpf_map_lookup_elem(bpf_map__fd(map), key, &denial) &&
            (ebpf->finishing || denial.time + UNCLAIMED_AFTER < now) &&
            !bpf_map_delete_elem(bpf_map__fd(map), key))
            report(ebpf, *key, &denial);
    }
    array_free(&cookies);
}

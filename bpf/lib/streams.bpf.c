/* See streams.h. */
#include "lib/streams.h"

#include "lib/file.h"
#include "lib/owner.h"

const u64 empty_stream[sizeof(struct tracked_stream) / 8] = {};

__noinline int own_stream(const struct channel_id *id, u64 file)
{
    if (!id)
        return 0;
    struct channel_id key = *id;
    if (!file) {
        u32 process = bpf_get_current_pid_tgid() >> 32;
        const struct tracked_process *p = bpf_map_lookup_elem(&processes, &process);
        if (p)
            set_owner(&key, (struct entry_owner){process, p->serial, OWNER_PROCESS, false},
                      BPF_ANY);
        return 0;
    }

    struct entry_owner *owner = set_owner(&key, inode_owner(inode_of(file)), BPF_ANY);
    /* If the socket has had a stream, that was evicted, and its place in the protocol is lost. */
    if (owner && owner->has_stream)
        count_loss(LOSS_CHANNEL_TABLE);
    else if (owner)
        owner->has_stream = true;
    return 0;
}

/* See streams.h. */
#include "lib/streams.h"

#include "lib/file.h"
#include "lib/owner.h"

/* All zeros, and too large for the stack. It is an array so that the skeleton needs no struct. */
const u64 empty_stream[sizeof(struct tracked_stream) / 8] = {};

/* See owner.h. A TLS session belongs to the running process. */
SHARED_INLINE struct entry_owner owner_of_connection(u64 file)
{
    if (file)
        return inode_owner(inode_of(file));
    u32 key = bpf_get_current_pid_tgid() >> 32;
    const struct tracked_process *p = bpf_map_lookup_elem(&processes, &key);
    return (struct entry_owner){key, p ? p->serial : 0, OWNER_PROCESS, false};
}

SHARED_INLINE bool was_added(long err)
{
    if (err && err != -EEXIST)
        count_loss(LOSS_NO_MEMORY);
    return !err;
}

__noinline int add_connection(const struct channel_id *id, u64 file)
{
    if (!id)
        return 0;
    struct channel_id key = *id;
    struct entry_owner *owner = set_owner(&key, owner_of_connection(file), BPF_ANY);
    /* Without an owner, nothing would ever remove it from first_connections. */
    long err =
        owner ? bpf_map_update_elem(&first_connections, &key, empty_stream, BPF_NOEXIST) : -1;
    if (err && err != -EEXIST)
        err = bpf_map_update_elem(&connections, &key, empty_stream, BPF_NOEXIST);
    if (!was_added(err) || !owner || !file)
        return 0;
    /* If the socket has had a stream, that was evicted, and its place in the protocol is lost. */
    if (owner->has_stream)
        count_loss(LOSS_CHANNEL_TABLE);
    owner->has_stream = true;
    return 0;
}

__noinline int add_local_stream(const struct channel_id *id)
{
    if (!id)
        return 0;
    struct channel_id key = *id;
    return was_added(bpf_map_update_elem(&local_streams, &key, empty_stream, BPF_NOEXIST));
}

/*
 * See sweep.h. An owner's memory may have been freed or used again by the time of a sweep. Reading
 * it is harmless, and each test below fails in both cases.
 */
#include "observe/sweep.h"

#include "enforce/hold.h"
#include "lib/streams.h"

SHARED_INLINE bool is_sock_in_use(const struct sock *sock)
{
    return BPF_CORE_READ(sock, __sk_common.skc_refcnt.refs.counter) > 0;
}

/* The kernel's cache keeps the inode of a FIFO or a file long after the last close. */
SHARED_INLINE bool is_inode_in_use(const struct inode *inode, u64 number)
{
    if (BPF_CORE_READ(inode, i_ino) != number || BPF_CORE_READ(inode, i_count.counter) <= 0)
        return false;
    u16 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
    if (type == S_IFIFO)
        return BPF_CORE_READ(inode, i_pipe);
    /* A memfd does not count its writers. But it has no name, so the cache does not keep it. */
    return type != S_IFREG || BPF_CORE_READ(inode, i_writecount.counter) > 0 ||
           !BPF_CORE_READ(inode, i_nlink);
}

SHARED_INLINE bool is_alive(const struct entry_owner *owner)
{
    const void *object = (const void *)owner->object;
    if (owner->kind == OWNER_INODE)
        return is_inode_in_use(object, owner->identity);
    if (owner->kind == OWNER_SOCK)
        return is_sock_in_use(object) && sock_identity(object) == owner->identity;
    u32 key = owner->object;
    const struct tracked_process *p = bpf_map_lookup_elem(&processes, &key);
    return p && p->serial == owner->identity;
}

static long sweep_owner(void *map _unused_, const struct channel_id *id, struct entry_owner *owner,
                        void *context _unused_)
{
    if (is_alive(owner))
        return LOOP_ON;
    bpf_map_delete_elem(&stream_marks, id);
    bpf_map_delete_elem(&outputs, id);
    remove_connection(id);
    bpf_map_delete_elem(&owners, id);
    return LOOP_ON;
}

static long sweep_local_socket(void *map _unused_, const struct local_port *port,
                               struct watched_socket *socket, void *context _unused_)
{
    const struct sock *sock = (const void *)socket->sock;
    if (!is_sock_in_use(sock) || sock_inode_number(sock) != socket->inode)
        bpf_map_delete_elem(&local_sockets, port);
    return LOOP_ON;
}

/* A socket that was closed stays in use for as long as it has something to send. */
static long sweep_hold(void *map _unused_, const u64 *cookie, struct hold_state *hold,
                       void *context _unused_)
{
    const struct sock *sock = (const void *)hold->sock;
    if (!is_sock_in_use(sock) || cookie_of(sock) != *cookie)
        bpf_map_delete_elem(&holds, cookie);
    return LOOP_ON;
}

__noinline int sweep_tables(void)
{
    if (__sync_lock_test_and_set(&shared.added_since_sweep, 0) < settings.sweep_after)
        return 0; /* another processor has begun */
    bpf_for_each_map_elem(&owners, sweep_owner, NULL, 0);
    bpf_for_each_map_elem(&local_sockets, sweep_local_socket, NULL, 0);
    if (settings.enforced_cgroup)
        bpf_for_each_map_elem(&holds, sweep_hold, NULL, 0);
    return 0;
}

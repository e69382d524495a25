/*
 * No hook runs when a pipe or a socket is destroyed. So each table entry about one has an owner:
 * the kernel object for whose sake the entry exists. From time to time observe/sweep.bpf.c removes
 * the entries whose owner is gone, so a table is full only if all that it holds is still in use.
 */
#pragma once

#include "lib/maps.h"

enum owner_kind {
    OWNER_INODE,
    OWNER_SOCK, /* a socket that may have no inode yet, since it waits to be accepted */
    OWNER_PROCESS,
};

struct entry_owner {
    u64 object;     /* its address, or a process's key */
    u64 identity;   /* tells the object from a later one at the same address */
    u32 kind;       /* enum owner_kind */
    u32 has_stream; /* a socket: it has had an entry in connections */
};

/* By the key that the entry has in stream_marks, outputs or connections. */
MAP(owners, HASH, 16384, struct channel_id, struct entry_owner);

/* Brings the next sweep nearer, as if so many entries had been added. */
SHARED_INLINE void hasten_sweep(u64 entries)
{
    __sync_fetch_and_add(&shared.added_since_sweep, entries);
}

/* The two ports, which a TCP socket keeps even after its connection has closed. */
SHARED_INLINE u64 sock_identity(const struct sock *sock)
{
    const struct inet_sock *inet = (const void *)sock;
    if (BPF_CORE_READ(sock, __sk_common.skc_family) == AF_UNIX)
        return 0;
    return (u64)BPF_CORE_READ(inet, inet_sport) << 16 | BPF_CORE_READ(sock, __sk_common.skc_dport);
}

SHARED_INLINE struct entry_owner inode_owner(const struct inode *inode)
{
    return (struct entry_owner){(u64)inode, BPF_CORE_READ(inode, i_ino), OWNER_INODE, false};
}

SHARED_INLINE struct entry_owner sock_owner(const struct sock *sock)
{
    return (struct entry_owner){(u64)sock, sock_identity(sock), OWNER_SOCK, false};
}

/* With BPF_NOEXIST, an entry that has an owner keeps it. Returns the owner, or NULL. */
SHARED_INLINE struct entry_owner *set_owner(const struct channel_id *id, struct entry_owner owner,
                                            u64 flags)
{
    struct entry_owner *old = bpf_map_lookup_elem(&owners, id);
    if (old &&
        (flags == BPF_NOEXIST || (old->object == owner.object && old->identity == owner.identity)))
        return old;
    hasten_sweep(1);
    bpf_map_update_elem(&owners, id, &owner, flags);
    struct entry_owner *new = bpf_map_lookup_elem(&owners, id);
    if (!new)
        count_loss(LOSS_CHANNEL_TABLE);
    return new;
}

SHARED_INLINE void set_inbox_owner(u64 inbox, struct entry_owner owner)
{
    set_owner(&(struct channel_id){.inode = inbox}, owner, BPF_ANY);
}

/* An entry of local_sockets needs none in owners, since it has the address of its socket. */
SHARED_INLINE void add_local_socket(const struct local_port *port, const struct sock *sock,
                                    u64 cgroup, u64 server_cgroup)
{
    struct watched_socket socket = {(u64)sock, sock_inode_number(sock), cgroup, server_cgroup};
    if (bpf_map_update_elem(&local_sockets, port, &socket, BPF_ANY))
        count_loss(LOSS_SOCKET_TABLE);
    hasten_sweep(1);
}

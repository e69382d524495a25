/* Sockets: where one leads, and whether a watched process is at the other end. */
#include "lib/address.h"
#include "lib/task.h"

#include <bpf/bpf_tracing.h>

struct inet_address {
    u16 family;
    u16 port;
    u32 v4;
    u64 v6[2];
};

SHARED_INLINE void read_local(const struct sock *sock, struct endpoint *local)
{
    if (BPF_CORE_READ(sock, __sk_common.skc_family) == AF_INET6)
        bpf_core_read(local->address, 16, &sock->__sk_common.skc_v6_rcv_saddr);
    else
        set_v4(local, BPF_CORE_READ(sock, __sk_common.skc_rcv_saddr));
    local->port = BPF_CORE_READ(sock, __sk_common.skc_num);
}

SHARED_INLINE void read_peer(const struct sock *sock, u16 family, struct endpoint *peer)
{
    if (family == AF_INET6)
        bpf_core_read(peer->address, 16, &sock->__sk_common.skc_v6_daddr);
    else
        set_v4(peer, BPF_CORE_READ(sock, __sk_common.skc_daddr));
    peer->port = bpf_ntohs(BPF_CORE_READ(sock, __sk_common.skc_dport));
}

/* Where a call names its own peer. IPv4 sockets take AF_UNSPEC for AF_INET. */
SHARED_INLINE void read_user_peer(const struct work *w, u16 family, struct endpoint *peer)
{
    struct inet_address address = {};
    if (w->address_len < 8 || bpf_probe_read_user(&address, 8, (const void *)w->address))
        return;
    if (address.family == AF_INET6)
        bpf_probe_read_user(peer->address, 16, (const char *)w->address + 8);
    else if (address.family == AF_INET || family == AF_INET)
        set_v4(peer, address.v4);
    else
        return;
    peer->port = bpf_ntohs(address.port);
}

SHARED_INLINE enum channel_kind inet_kind(const struct sock *sock)
{
    u16 type = BPF_CORE_READ(sock, sk_type);
    if (type == SOCK_STREAM)
        return CHANNEL_TCP;
    bool udp = type == SOCK_DGRAM && BPF_CORE_READ(sock, sk_protocol) == IPPROTO_UDP;
    return udp ? CHANNEL_UDP : CHANNEL_RAW;
}

/* Fills w->sock and the event's channel from w->file. Returns the channel's kind. */
__noinline int describe_socket(struct work *w)
{
    if (!w)
        return CHANNEL_NONE;
    const struct file *file = (const void *)w->file;
    const struct socket *socket = BPF_CORE_READ(file, private_data);
    const struct sock *sock = BPF_CORE_READ(socket, sk);
    u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);
    w->sock = (u64)sock;

    if (family == AF_UNIX)
        return CHANNEL_UNIX;
    if (family != AF_INET && family != AF_INET6)
        return family == AF_PACKET || family == AF_VSOCK ? CHANNEL_RAW : CHANNEL_NONE;

    struct channel *channel = &w->event.write.channel;
    enum channel_kind kind = inet_kind(sock);
    channel->netns = BPF_CORE_READ(sock, __sk_common.skc_net.net, ns.inum);
    channel->local_port = BPF_CORE_READ(sock, __sk_common.skc_num);
    read_peer(sock, family, &channel->peer);
    /* A connected stream ignores a call's address; one that is not takes it, for Fast Open. */
    if (w->address && (kind != CHANNEL_TCP || !channel->peer.port))
        read_user_peer(w, family, &channel->peer);
    /* An accepted socket is a copy of its listener, backlog and all. */
    if (kind == CHANNEL_TCP && BPF_CORE_READ(sock, sk_max_ack_backlog))
        w->event.flags |= EVENT_ACCEPTED;
    return kind;
}

SHARED_INLINE void read_local_port(const struct sock *sock, u32 kind, struct local_port *port)
{
    *port = (struct local_port){.kind = kind};
    port->netns = BPF_CORE_READ(sock, __sk_common.skc_net.net, ns.inum);
    read_local(sock, &port->endpoint);
    if (is_wildcard(&port->endpoint))
        __builtin_memset(port->endpoint.address, 0, sizeof(port->endpoint.address));
}

/* Remembers that the event's socket belongs to a watched process. */
__noinline int note_socket(struct work *w, u64 cgroup)
{
    if (w && w->event.write.channel.kind == CHANNEL_UNIX)
        return note_unix_socket(w, cgroup);
    if (!w || !is_network(&w->event.write.channel))
        return 0;
    const struct channel *channel = &w->event.write.channel;
    struct local_port port;
    read_local_port((const void *)w->sock, channel->kind, &port);
    if (!port.endpoint.port)
        return 0;
    add_local_socket(&port, (const void *)w->sock, cgroup, 0);
    if (channel->kind == CHANNEL_UDP || channel->peer.port)
        set_inbox_owner(inet_inbox(channel, channel->local_port, channel->peer.port),
                        inode_owner(work_inode(w)));
    return 0;
}

/* No hook sees a socket go. One that is gone has no owner, or no longer has its port. */
SHARED_INLINE u64 owner_of(const struct local_port *port)
{
    struct local_socket *socket = bpf_map_lookup_elem(&local_sockets, port);
    const struct sock *sock = socket ? (const void *)socket->sock : NULL;
    if (!sock || !BPF_CORE_READ(sock, sk_socket) ||
        BPF_CORE_READ(sock, __sk_common.skc_num) != port->endpoint.port)
        return 0;
    return socket->cgroup;
}

SHARED_INLINE bool is_local_peer(const struct local_port *own, const struct endpoint *peer)
{
    return is_loopback(peer) || same_address(&own->endpoint, peer);
}

/* The cgroup of the watched socket that a local one's peer is, or 0. */
SHARED_INLINE u64 peer_owner(const struct local_port *own, const struct endpoint *peer,
                             bool accepted)
{
    if (!is_local_peer(own, peer))
        return 0;
    struct local_port port = {*peer, own->netns, own->kind};
    u64 owner = owner_of(&port);
    if (owner || accepted)
        return owner;
    __builtin_memset(port.endpoint.address, 0, sizeof(port.endpoint.address));
    return owner_of(&port);
}

/* Fills the inbox of the event's socket, if what is written there reaches a watched process. */
__noinline int find_inbox(struct work *w)
{
    if (!w)
        return 0;
    struct channel *channel = &w->event.write.channel;
    if (channel->kind == CHANNEL_UNIX)
        return find_unix_inbox(w);
    if (channel->kind == CHANNEL_RAW)
        return 0;

    struct local_port own;
    read_local_port((const void *)w->sock, channel->kind, &own);
    const struct local_socket *client = bpf_map_lookup_elem(&local_sockets, &own);
    u64 owner = client && client->sock == w->sock ? client->server_cgroup : 0;
    if (!owner)
        owner = peer_owner(&own, &channel->peer, w->event.flags & EVENT_ACCEPTED);
    if (!owner)
        return 0;
    w->event.flags |= EVENT_PEER_WATCHED;
    channel->peer_cgroup = owner;
    channel->inbox = inet_inbox(channel, channel->peer.port, channel->local_port);
    return 0;
}

/* Also for listen(), which picks a port for a socket that has none. */
__noinline int on_bind(struct work *w)
{
    if (!w)
        return 0;
    event_begin(w, EVENT_CONNECT);
    describe_channel(w, w->args[0]);
    return note_socket(w, bpf_get_current_cgroup_id());
}

__noinline int on_connect(struct work *w, struct process *p)
{
    if (!w)
        return 0;
    /* A refused socket has forgotten its peer. */
    w->address = w->result ? w->args[1] : 0;
    w->address_len = (u32)w->args[2];
    event_begin(w, EVENT_CONNECT);
    enum channel_kind kind = describe_channel(w, w->args[0]);
    if (kind == CHANNEL_UNIX)
        return w->result ? 0 : on_unix_connect(w, p);
    /* Connecting a datagram socket sends nothing: glibc does it to sort addresses. */
    if (kind == CHANNEL_UDP && is_loopback(&w->event.write.channel.peer))
        return note_socket(w, bpf_get_current_cgroup_id());
    if (kind != CHANNEL_TCP || !w->event.write.channel.peer.port)
        return 0;

    w->event.write.error = w->result == -EINPROGRESS ? 0 : -w->result;
    if (!w->event.write.error)
        find_inbox(w);
    return emit(w, p, PRIORITY_MINOR);
}

/*
 * Notes one end of a local connection of a watched client. cgroup is the client's, or 0 at the
 * server's end. A server may close its listener once it has accepted, so it is looked for now.
 */
__noinline int note_connection(u64 address, u64 cgroup)
{
    const struct sock *sock = (const void *)address;
    struct local_port own;
    struct endpoint peer = {};
    read_local_port(sock, CHANNEL_TCP, &own);
    read_peer(sock, BPF_CORE_READ(sock, __sk_common.skc_family), &peer);
    if (!is_local_peer(&own, &peer))
        return 0;
    u64 other = peer_owner(&own, &peer, !cgroup);
    if (cgroup)
        add_local_socket(&own, sock, cgroup, other);
    if (other)
        set_inbox_owner(port_inbox(own.netns, CHANNEL_TCP, own.endpoint.port, peer.port),
                        sock_owner(sock));
    return 0;
}

/* A server can answer before its client's connect() has returned, so clients are noted here. */
SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_tcp_state, const struct sock *sock, int from, int to)
{
    u64 key = (u64)sock;
    if (to == TCP_SYN_SENT && watched_process()) {
        u64 cgroup = bpf_get_current_cgroup_id();
        bpf_map_update_elem(&connecting, &key, &cgroup, BPF_ANY);
    }
    if (from == TCP_SYN_RECV && to == TCP_ESTABLISHED)
        note_connection(address_of(sock), 0);
    u64 *cgroup = from == TCP_SYN_SENT ? bpf_map_lookup_elem(&connecting, &key) : NULL;
    if (!cgroup)
        return 0;
    if (to == TCP_ESTABLISHED)
        note_connection(address_of(sock), *cgroup);
    bpf_map_delete_elem(&connecting, &key);
    return 0;
}

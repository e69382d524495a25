/* See socket.h. Unix sockets are passed on to unix.bpf.c. */
#include "observe/socket.h"

#include "endpoints.h"
#include "lib/owner.h"
#include "observe/describe.h"

/* The start of struct sockaddr_in and struct sockaddr_in6. */
struct inet_address {
    u16 family;
    u16 port;
    u32 v4;
    u64 v6[2];
};

SHARED_INLINE u32 netns_of(const struct sock *sock)
{
    const struct net *net = (const void *)kernel_word(&sock->__sk_common.skc_net.net);
    return kernel_load(u32, &net->ns.inum);
}

SHARED_INLINE void read_local(const struct sock *sock, struct endpoint *local)
{
    if (kernel_load(u16, &sock->__sk_common.skc_family) == AF_INET6)
        bpf_core_read(local->address, 16, &sock->__sk_common.skc_v6_rcv_saddr);
    else
        endpoint_set_v4(local, kernel_load(u32, &sock->__sk_common.skc_rcv_saddr));
    local->port = kernel_load(u16, &sock->__sk_common.skc_num);
}

SHARED_INLINE void read_peer(const struct sock *sock, u16 family, struct endpoint *peer)
{
    if (family == AF_INET6)
        bpf_core_read(peer->address, 16, &sock->__sk_common.skc_v6_daddr);
    else
        endpoint_set_v4(peer, kernel_load(u32, &sock->__sk_common.skc_daddr));
    peer->port = bpf_ntohs(kernel_load(u16, &sock->__sk_common.skc_dport));
}

/* family is that of the socket. An IPv4 socket accepts AF_UNSPEC in the place of AF_INET. */
SHARED_INLINE void read_named_peer(const struct user_sockaddr *named, u16 family,
                                   struct endpoint *peer)
{
    struct inet_address address = {};
    if (named->length < 8 || bpf_probe_read_user(&address, 8, (const void *)named->address))
        return;
    if (address.family == AF_INET6)
        bpf_probe_read_user(peer->address, 16, (const char *)named->address + 8);
    else if (address.family == AF_INET || family == AF_INET)
        endpoint_set_v4(peer, address.v4);
    else
        return;
    peer->port = bpf_ntohs(address.port);
}

SHARED_INLINE enum channel_kind inet_kind(const struct sock *sock)
{
    u16 type = kernel_load(u16, &sock->sk_type);
    if (type == SOCK_STREAM)
        return CHANNEL_TCP;
    bool udp = type == SOCK_DGRAM && BPF_CORE_READ(sock, sk_protocol) == IPPROTO_UDP;
    return udp ? CHANNEL_UDP : CHANNEL_RAW;
}

__noinline enum channel_kind describe_socket(struct hook_scratch *s, bool use_named_peer)
{
    if (!s)
        return CHANNEL_NONE;
    const struct file *file = (const void *)s->subject.file;
    const struct socket *socket = (const void *)kernel_word(&file->private_data);
    const struct sock *sock = (const void *)kernel_word(&socket->sk);
    u16 family = kernel_load(u16, &sock->__sk_common.skc_family);
    s->subject.sock = (u64)sock;

    if (family == AF_UNIX)
        return CHANNEL_UNIX;
    if (family != AF_INET && family != AF_INET6)
        return family == AF_PACKET || family == AF_VSOCK ? CHANNEL_RAW : CHANNEL_NONE;

    struct channel *channel = &s->event.write.channel;
    enum channel_kind kind = inet_kind(sock);
    channel->netns = netns_of(sock);
    channel->local_port = kernel_load(u16, &sock->__sk_common.skc_num);
    read_peer(sock, family, &channel->peer);
    /* TCP ignores a call's address once it is connected. Before that it uses it, for Fast Open. */
    if (use_named_peer && s->op.peer.address && (kind != CHANNEL_TCP || !channel->peer.port))
        read_named_peer(&s->op.peer, family, &channel->peer);
    /* Only an accepted socket has a backlog without listening: it is a copy of its listener. */
    if (kind == CHANNEL_TCP && kernel_load(u32, &sock->sk_max_ack_backlog))
        s->event.flags |= EVENT_ACCEPTED;
    return kind;
}

SHARED_INLINE void read_local_port(const struct sock *sock, u32 kind, struct local_port *port)
{
    *port = (struct local_port){.kind = kind};
    port->netns = netns_of(sock);
    read_local(sock, &port->endpoint);
    if (endpoint_is_wildcard(&port->endpoint))
        __builtin_memset(port->endpoint.address, 0, sizeof(port->endpoint.address));
}

__noinline int note_socket(struct hook_scratch *s, u64 cgroup)
{
    if (s && s->event.write.channel.kind == CHANNEL_UNIX)
        return note_unix_socket(s, cgroup);
    if (!s || !kind_is_network(s->event.write.channel.kind))
        return 0;
    const struct channel *channel = &s->event.write.channel;
    struct local_port port;
    read_local_port((const void *)s->subject.sock, channel->kind, &port);
    if (!port.endpoint.port)
        return 0;
    add_local_socket(&port, (const void *)s->subject.sock, cgroup, 0);
    if (channel->kind == CHANNEL_UDP || channel->peer.port)
        set_inbox_owner(network_inbox(channel, INWARD), inode_owner(subject_inode(s)));
    return 0;
}

/*
 * The cgroup of the watched socket that is bound here, or 0. The entry may be that of a socket
 * which has since been closed. Such a socket has no struct socket, or has another port.
 */
SHARED_INLINE u64 cgroup_at(const struct local_port *port)
{
    struct watched_socket *socket = bpf_map_lookup_elem(&local_sockets, port);
    const struct sock *sock = socket ? (const void *)socket->sock : NULL;
    if (!sock || !BPF_CORE_READ(sock, sk_socket) ||
        kernel_load(u16, &sock->__sk_common.skc_num) != port->endpoint.port)
        return 0;
    return socket->cgroup;
}

/* The cgroup of a socket's peer, or 0 if that is not both local and watched. */
SHARED_INLINE u64 peer_cgroup_of(const struct local_port *own, const struct endpoint *peer,
                                 bool accepted)
{
    if (!endpoint_is_local_peer(&own->endpoint, peer))
        return 0;
    struct local_port port = {*peer, own->netns, own->kind};
    u64 cgroup = cgroup_at(&port);
    if (cgroup || accepted)
        return cgroup;
    __builtin_memset(port.endpoint.address, 0, sizeof(port.endpoint.address));
    return cgroup_at(&port);
}

__noinline int find_inbox(struct hook_scratch *s)
{
    if (!s)
        return 0;
    struct channel *channel = &s->event.write.channel;
    if (channel->kind == CHANNEL_UNIX)
        return find_unix_inbox(s);
    if (channel->kind == CHANNEL_RAW)
        return 0;

    struct local_port own;
    read_local_port((const void *)s->subject.sock, channel->kind, &own);
    const struct watched_socket *client = bpf_map_lookup_elem(&local_sockets, &own);
    u64 cgroup = client && client->sock == s->subject.sock ? client->server_cgroup : 0;
    if (!cgroup)
        cgroup = peer_cgroup_of(&own, &channel->peer, s->event.flags & EVENT_ACCEPTED);
    if (!cgroup)
        return 0;
    s->event.flags |= EVENT_PEER_WATCHED;
    channel->peer_cgroup = cgroup;
    channel->inbox = network_inbox(channel, OUTWARD);
    return 0;
}

__noinline int observe_bind(struct hook_scratch *s)
{
    if (!s)
        return 0;
    event_begin(s, EVENT_CONNECT);
    describe_channel(s, &s->op.target);
    return note_socket(s, bpf_get_current_cgroup_id());
}

__noinline int observe_connect(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s)
        return 0;
    /*
     * A socket whose connection was refused has forgotten its peer, so the call's address counts.
     */
    enum channel_use use = s->op.result ? FOR_CONNECTING : FOR_READING;
    event_begin(s, EVENT_CONNECT);
    enum channel_kind kind = describe_descriptor(s, s->op.target.file, s->op.target.fd, use);
    if (kind == CHANNEL_UNIX)
        return s->op.result ? 0 : observe_unix_connect(s, p);
    /* Connecting a datagram socket sends nothing: glibc does it to sort addresses. */
    if (kind == CHANNEL_UDP && endpoint_is_loopback(&s->event.write.channel.peer))
        return note_socket(s, bpf_get_current_cgroup_id());
    if (kind != CHANNEL_TCP || !s->event.write.channel.peer.port)
        return 0;

    s->event.write.error = s->op.result == -EINPROGRESS ? 0 : -s->op.result;
    if (!s->event.write.error)
        find_inbox(s);
    return emit(s, p, PRIORITY_MINOR);
}

/* A server may close its listener as soon as it has accepted, so the listener is looked up now. */
__noinline int note_connection(u64 address, u64 cgroup)
{
    const struct sock *sock = (const void *)address;
    struct local_port own;
    struct endpoint peer = {};
    read_local_port(sock, CHANNEL_TCP, &own);
    read_peer(sock, kernel_load(u16, &sock->__sk_common.skc_family), &peer);
    if (!endpoint_is_local_peer(&own.endpoint, &peer))
        return 0;
    u64 other = peer_cgroup_of(&own, &peer, !cgroup);
    if (cgroup)
        add_local_socket(&own, sock, cgroup, other);
    if (other)
        set_inbox_owner(port_inbox(own.netns, CHANNEL_TCP, own.endpoint.port, peer.port),
                        sock_owner(sock));
    return 0;
}

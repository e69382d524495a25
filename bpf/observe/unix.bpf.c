/*
 * Unix sockets. A connection's inbox is named after the receiving socket's address in memory,
 * which is all that both ends can know; a datagram's, after the path that it is sent to.
 */
#include "lib/task.h"

SHARED_INLINE u64 sock_inbox(const void *sock)
{
    return mix(shared.began, (u64)sock) | 1;
}

SHARED_INLINE const struct unix_sock *peer_of(const struct work *w)
{
    const struct unix_sock *sock = (const void *)w->sock;
    return (const void *)BPF_CORE_READ(sock, peer);
}

SHARED_INLINE bool is_datagram(const struct work *w)
{
    const struct sock *sock = (const void *)w->sock;
    return BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM;
}

/* Reads the name that a socket is bound to, or the call's address for NULL, into w->socket_name. */
static __noinline bool read_name(struct work *w, const struct unix_sock *sock)
{
    const struct unix_address *bound = sock ? BPF_CORE_READ(sock, addr) : NULL;
    const char *path = (const char *)w->address + sizeof(u16);
    if (sock ? !bound : !w->address)
        return false;
    if (sock)
        path = (const char *)bound + bpf_core_field_offset(struct unix_address, name) + sizeof(u16);

    /* An abstract name starts with a NUL and ends where its length says. */
    u64 len =
        at_most((sock ? BPF_CORE_READ(bound, len) : w->address_len) - sizeof(u16), UNIX_PATH_MAX);
    if (sock)
        bpf_probe_read_kernel(w->slack, len, path);
    else
        bpf_probe_read_user(w->slack, len, path);
    w->slack[len] = '\0';
    if (!w->slack[0])
        w->slack[0] = '@';

    __builtin_memset(w->socket_name, 0, sizeof(w->socket_name));
    bpf_probe_read_kernel_str(w->socket_name, UNIX_PATH_MAX + 1, w->slack);
    return true;
}

SHARED_INLINE bool read_peer_name(struct work *w)
{
    if (w->address && is_datagram(w))
        return read_name(w, NULL);
    const struct unix_sock *peer = peer_of(w);
    return peer && read_name(w, peer);
}

SHARED_INLINE u64 name_inbox(const struct work *w)
{
    u64 inbox = 0;
    for (u32 i = 0; i < sizeof(w->socket_name) / 8; i++)
        inbox = mix(inbox, w->socket_name[i]);
    return inbox | 1;
}

/* Puts the peer's path in front of the event's text. */
__noinline int add_socket_path(struct work *w)
{
    return w && read_peer_name(w) ? add_text(w, w->socket_name) : 0;
}

/* The key of w->socket_name. A listener shares its address, as it lies in memory, with its clients'
 * peers. */
SHARED_INLINE struct local_port named_port(const struct work *w, const struct unix_sock *sock)
{
    struct local_port port = {.kind = CHANNEL_UNIX};
    u64 *words = (u64 *)port.endpoint.address;
    words[0] = name_inbox(w);
    words[1] = is_datagram(w) ? 0 : (u64)BPF_CORE_READ(sock, addr);
    return port;
}

__noinline int note_unix_socket(struct work *w, u64 cgroup)
{
    const struct unix_sock *sock = w ? (const void *)w->sock : NULL;
    if (!w || !sock || !read_name(w, sock))
        return 0;
    struct local_port port = named_port(w, sock);
    add_local_socket(&port, (const void *)sock, cgroup, 0);
    if (is_datagram(w))
        set_inbox_owner(name_inbox(w), inode_owner(work_inode(w)));
    return 0;
}

/*
 * The cgroup of the other end, if that is watched. The kernel remembers who made it, but not for a
 * datagram, and a daemon forks and leaves. Then a name tells, and without one the mark finds out.
 */
SHARED_INLINE u64 peer_owner(struct work *w)
{
    const struct sock *sock = (const void *)w->sock;
    const struct task_struct *peer = task_of(BPF_CORE_READ(sock, sk_peer_pid));
    if (peer) {
        u32 key = BPF_CORE_READ(peer, tgid);
        return bpf_map_lookup_elem(&processes, &key) ? task_cgroup(peer) : 0;
    }
    if (!read_peer_name(w))
        return bpf_get_current_cgroup_id();
    struct local_port port = named_port(w, peer_of(w));
    const struct local_socket *socket = bpf_map_lookup_elem(&local_sockets, &port);
    return socket ? socket->cgroup : 0;
}

__noinline int find_unix_inbox(struct work *w)
{
    if (!w)
        return 0;
    bool by_name = is_datagram(w) && read_peer_name(w);
    w->event.write.channel.inbox = by_name ? name_inbox(w) : sock_inbox(peer_of(w));
    u64 owner = w->event.flags & EVENT_OUTPUT ? 0 : peer_owner(w);
    if (owner) {
        w->event.flags |= EVENT_PEER_WATCHED;
        w->event.write.channel.peer_cgroup = owner;
    }
    return 0;
}

__noinline int find_own_unix_inbox(struct work *w)
{
    if (!w)
        return 0;
    const struct unix_sock *sock = (const void *)w->sock;
    bool by_name = is_datagram(w) && read_name(w, sock);
    w->event.write.channel.inbox = by_name ? name_inbox(w) : sock_inbox(sock);
    return 0;
}

/* A new socket may lie where a marked one did. */
__noinline int on_socket(struct work *w, struct process *p, u32 fd)
{
    if (!w || !shared.any_marks || (u32)w->args[0] != AF_UNIX)
        return 0;
    event_begin(w, EVENT_RESET);
    if (describe_channel(w, fd) != CHANNEL_UNIX)
        return 0;
    w->event.write.channel.inbox = sock_inbox((const void *)w->sock);
    return reset_channel(w, p);
}

SHARED_INLINE bool names_resolved(const struct work *w)
{
    const union {
        char text[sizeof(RESOLVED_SOCKET)];
        u64 words[sizeof(RESOLVED_SOCKET) / 8];
    } path = {RESOLVED_SOCKET};
    u64 differences = 0;
    for (u32 i = 0; i < sizeof(path) / 8; i++)
        differences |= w->socket_name[i] ^ path.words[i];
    return !differences;
}

/* The other end of a new connection is a new socket too. */
__noinline int on_unix_connect(struct work *w, struct process *p)
{
    if (!w || is_datagram(w))
        return 0;
    find_unix_inbox(w);
    add_socket_path(w);
    struct stream *stream = w->event.text_size && names_resolved(w) ? stream_of_event(w) : NULL;
    if (stream)
        stream->protocol = STREAM_RESOLVED;
    emit(w, p, PRIORITY_NORMAL);
    w->event.text_size = 0;
    return reset_channel(w, p);
}

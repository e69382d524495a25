/* See unix.h. */
#include "observe/unix.h"

#include "lib/owner.h"
#include "lib/streams.h"
#include "lib/task.h"
#include "observe/describe.h"
#include "observe/mark.h"

#define UNIX_PATH_MAX 108

/* A socket's name as a string, padded with zeros so that it can be hashed by words. */
struct unix_name {
    u64 words[UNIX_PATH_MAX / 8 + 1];
};

/* The name that read_name() read last. */
SHARED_INLINE struct unix_name *name_of(struct hook_scratch *s)
{
    return SCRATCH_LOCAL(s, struct unix_name);
}

SHARED_INLINE u64 sock_inbox(const void *sock)
{
    return mix(shared.began, (u64)sock) | 1;
}

SHARED_INLINE const struct unix_sock *peer_of(const struct hook_scratch *s)
{
    const struct unix_sock *sock = (const void *)s->subject.sock;
    return (const void *)BPF_CORE_READ(sock, peer);
}

SHARED_INLINE bool is_datagram(const struct hook_scratch *s)
{
    const struct sock *sock = (const void *)s->subject.sock;
    return BPF_CORE_READ(sock, sk_type) == SOCK_DGRAM;
}

/* Reads the name that a socket is bound to or, for NULL, the one that the operation names. */
static __noinline bool read_name(struct hook_scratch *s, const struct unix_sock *sock)
{
    const struct unix_address *bound = sock ? BPF_CORE_READ(sock, addr) : NULL;
    const char *path = (const char *)s->op.peer.address + sizeof(u16);
    if (sock ? !bound : !s->op.peer.address)
        return false;
    if (sock)
        path = (const char *)bound + bpf_core_field_offset(struct unix_address, name) + sizeof(u16);

    /* An abstract name starts with a NUL and ends where its length says. */
    u64 len = at_most((sock ? BPF_CORE_READ(bound, len) : s->op.peer.length) - sizeof(u16),
                      UNIX_PATH_MAX);
    if (sock)
        bpf_probe_read_kernel(s->spare, len, path);
    else
        bpf_probe_read_user(s->spare, len, path);
    s->spare[len] = '\0';
    if (!s->spare[0])
        s->spare[0] = '@';

    __builtin_memset(name_of(s), 0, sizeof(struct unix_name));
    bpf_probe_read_kernel_str(name_of(s), UNIX_PATH_MAX + 1, s->spare);
    return true;
}

SHARED_INLINE bool read_peer_name(struct hook_scratch *s)
{
    if (s->op.peer.address && is_datagram(s))
        return read_name(s, NULL);
    const struct unix_sock *peer = peer_of(s);
    return peer && read_name(s, peer);
}

SHARED_INLINE u64 name_inbox(struct hook_scratch *s)
{
    u64 inbox = 0;
    for (u32 i = 0; i < sizeof(struct unix_name) / 8; i++)
        inbox = mix(inbox, name_of(s)->words[i]);
    return inbox | 1;
}

__noinline int add_socket_path(struct hook_scratch *s)
{
    if (s && read_peer_name(s))
        add_text(s, name_of(s));
    return 0;
}

/*
 * The key in local_sockets for the name that was read last. Two listeners can have the same name in
 * different namespaces. What tells them apart is the struct unix_address, which a listener shares
 * with the sockets that it accepts.
 */
SHARED_INLINE struct local_port named_port(struct hook_scratch *s, const struct unix_sock *sock)
{
    struct local_port port = {.kind = CHANNEL_UNIX};
    u64 *words = (u64 *)port.endpoint.address;
    words[0] = name_inbox(s);
    words[1] = is_datagram(s) ? 0 : (u64)BPF_CORE_READ(sock, addr);
    return port;
}

__noinline int note_unix_socket(struct hook_scratch *s, u64 cgroup)
{
    const struct unix_sock *sock = s ? (const void *)s->subject.sock : NULL;
    if (!s || !sock || !read_name(s, sock))
        return 0;
    struct local_port port = named_port(s, sock);
    add_local_socket(&port, (const void *)sock, cgroup, 0);
    if (is_datagram(s))
        set_inbox_owner(name_inbox(s), inode_owner(subject_inode(s)));
    return 0;
}

/*
 * The cgroup of the other end, or 0 if that is not watched. The kernel remembers which process made
 * the other end, but not for a datagram socket, and that process may have exited, as when a daemon
 * forks. Then the peer is looked up by its name. A peer without a name is taken to be watched: if
 * it is, its read will take the mark.
 */
SHARED_INLINE u64 peer_cgroup_of(struct hook_scratch *s)
{
    const struct sock *sock = (const void *)s->subject.sock;
    const struct task_struct *peer = task_of(BPF_CORE_READ(sock, sk_peer_pid));
    if (peer) {
        u32 key = BPF_CORE_READ(peer, tgid);
        return bpf_map_lookup_elem(&processes, &key) ? task_cgroup(peer) : 0;
    }
    if (!read_peer_name(s))
        return bpf_get_current_cgroup_id();
    struct local_port port = named_port(s, peer_of(s));
    const struct watched_socket *socket = bpf_map_lookup_elem(&local_sockets, &port);
    return socket ? socket->cgroup : 0;
}

__noinline int find_unix_inbox(struct hook_scratch *s)
{
    if (!s)
        return 0;
    bool by_name = is_datagram(s) && read_peer_name(s);
    s->event.write.channel.inbox = by_name ? name_inbox(s) : sock_inbox(peer_of(s));
    u64 cgroup = s->event.flags & EVENT_OUTPUT ? 0 : peer_cgroup_of(s);
    if (cgroup) {
        s->event.flags |= EVENT_PEER_WATCHED;
        s->event.write.channel.peer_cgroup = cgroup;
    }
    return 0;
}

__noinline u64 own_unix_inbox(struct hook_scratch *s)
{
    if (!s)
        return 0;
    const struct unix_sock *sock = (const void *)s->subject.sock;
    return is_datagram(s) && read_name(s, sock) ? name_inbox(s) : sock_inbox(sock);
}

/* A new socket may lie at the address of one that had a mark, and must not inherit that. */
SHARED_INLINE void reset_inbox(struct hook_scratch *s, struct tracked_process *p,
                               const struct open_file *socket)
{
    event_begin(s, EVENT_RESET);
    if (describe_channel(s, socket) != CHANNEL_UNIX)
        return;
    s->event.write.channel.inbox = sock_inbox((const void *)s->subject.sock);
    reset_channel(s, p);
}

__noinline int observe_unix_socket(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !shared.any_marks)
        return 0;
    reset_inbox(s, p, &s->op.target);
    if (s->op.source.file)
        reset_inbox(s, p, &s->op.source);
    return 0;
}

/* Whether the name that was read last is that of systemd-resolved's socket. */
SHARED_INLINE bool names_resolved(struct hook_scratch *s)
{
    const union {
        char text[sizeof(RESOLVED_SOCKET)];
        u64 words[sizeof(RESOLVED_SOCKET) / 8];
    } path = {RESOLVED_SOCKET};
    u64 differences = 0;
    for (u32 i = 0; i < sizeof(path) / 8; i++)
        differences |= name_of(s)->words[i] ^ path.words[i];
    return !differences;
}

__noinline int observe_unix_connect(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || is_datagram(s))
        return 0;
    find_unix_inbox(s);
    add_socket_path(s);
    struct tracked_stream *stream =
        s->event.text_size && names_resolved(s) ? stream_of_event(s) : NULL;
    if (stream)
        stream->protocol = STREAM_RESOLVED;
    emit(s, p, PRIORITY_NORMAL);

    /* The other end of the connection is a new socket too: see reset_inbox(). */
    s->event.text_size = 0;
    return reset_channel(s, p);
}

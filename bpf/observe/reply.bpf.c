/* Reads from sockets: marks from a watched peer, DNS answers, and a metadata service's replies. */
#include "lib/task.h"

#define REPLY_MAX (64 << 10)
#define MESSAGES_MAX 64

SHARED_INLINE bool is_metadata_service(const struct channel *channel)
{
    struct endpoint peer = channel->peer;
    if (channel->kind != CHANNEL_TCP)
        return false;
    if (bpf_map_lookup_elem(&watched_replies, &peer))
        return true;
    peer.port = 0;
    return bpf_map_lookup_elem(&watched_replies, &peer);
}

SHARED_INLINE void report_datagram(struct work *w, struct process *p)
{
    w->event.data_size = cursor_read(w, 0);
    if (w->len && is_real_answer(w))
        emit(w, p, PRIORITY_ANSWER);
}

static long copy_reply(u32 message, struct loop *loop)
{
    struct work *w = loop->w;
    cursor_open(w, message);
    w->cursor.limit = min(min(w->cursor.limit, w->position), REPLY_MAX);

    /* The sender that the kernel wrote back is in memory that the process can change. */
    u64 sender = w->address;
    w->address = 0;
    event_begin(w, EVENT_REPLY);
    describe_channel(w, w->args[0]);
    if (!w->event.write.channel.peer.port && sender) {
        w->address = sender;
        describe_socket(w);
    }

    const struct channel *channel = &w->event.write.channel;
    bool metadata = is_network(channel) && channel->peer.port != DNS_PORT;
    if (metadata && !is_metadata_service(channel))
        return LOOP_ON;
    if (metadata)
        w->event.flags |= EVENT_UNLEARNED;
    if (channel->kind == CHANNEL_UDP || channel->kind == CHANNEL_RAW)
        report_datagram(w, loop->p);
    else
        emit_cursor(w, loop->p, metadata);
    return LOOP_ON;
}

/* A peek is followed by the real read. With MSG_TRUNC, TCP leaves the buffer as it was. */
SHARED_INLINE bool takes_bytes(const struct work *w)
{
    u64 idle = w->event.write.channel.kind == CHANNEL_TCP ? MSG_PEEK | MSG_TRUNC : MSG_PEEK;
    if (w->call == CALL_RECVMSG)
        return !(w->args[2] & idle);
    return (w->call != CALL_RECVFROM && w->call != CALL_RECVMMSG) || !(w->args[3] & idle);
}

/* An unconnected socket learns its peer only from the message. */
SHARED_INLINE bool may_be_reply(const struct channel *channel)
{
    if (is_network(channel))
        return channel->peer.port == DNS_PORT || !channel->peer.port ||
               is_metadata_service(channel);
    struct channel_id id = channel->id;
    const struct stream *stream = bpf_map_lookup_elem(&local_streams, &id);
    return stream && stream->protocol == STREAM_RESOLVED;
}

/* Returns whether the bytes may be a reply that user space needs. */
__noinline int on_socket_read(struct work *w, struct process *p)
{
    if (!w || !p)
        return false;
    struct channel *channel = &w->event.write.channel;
    bool reply = w->result > 0 && takes_bytes(w) && may_be_reply(channel);

    if (shared.any_marks) {
        if (channel->kind == CHANNEL_UNIX)
            find_own_unix_inbox(w);
        else
            channel->inbox = inet_inbox(channel, channel->local_port, channel->peer.port);
        take_mark(w, p);
    }
    return reply;
}

__noinline int report_replies(struct work *w, struct process *p)
{
    struct loop loop = {.w = w, .p = p};
    if (w && p)
        bpf_loop(w->call == CALL_RECVMMSG ? min(w->result, MESSAGES_MAX) : 1, copy_reply, &loop, 0);
    return 0;
}

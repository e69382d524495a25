/* See reply.h. */
#include "observe/reply.h"

#include "copy_limits.h"
#include "lib/cursor.h"
#include "observe/answer.h"
#include "observe/describe.h"
#include "observe/socket.h"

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

/* A peek is followed by the real read. When TCP truncates, it leaves the buffer as it was. */
SHARED_INLINE bool takes_bytes(const struct operation *op, const struct channel *channel)
{
    u32 idle = channel->kind == CHANNEL_TCP ? OP_PEEKS | OP_TRUNCATES : OP_PEEKS;
    return op->result > 0 && !(op->flags & idle);
}

__noinline bool may_be_reply(struct hook_scratch *s)
{
    if (!s || !takes_bytes(&s->op, &s->event.write.channel))
        return false;
    const struct channel *channel = &s->event.write.channel;
    /* An unconnected socket has no peer's port, and learns the sender only from each message. */
    if (kind_is_network(channel->kind))
        return channel->peer.port == DNS_PORT || !channel->peer.port ||
               is_metadata_service(channel);
    struct channel_id id = channel->id;
    const struct tracked_stream *stream = bpf_map_lookup_elem(&local_streams, &id);
    return stream && stream->protocol == STREAM_RESOLVED;
}

/* Points the cursor at the reply, as far as the limit. */
SHARED_INLINE void open_reply(struct hook_scratch *s, u64 limit)
{
    cursor_open_received(s, limit + 1);
    if (s->cursor.limit > limit) {
        s->cursor.limit = limit;
        count_loss(LOSS_REPLY);
    }
}

SHARED_INLINE void report_datagram(struct hook_scratch *s, struct tracked_process *p)
{
    open_reply(s, CHUNK);
    u64 len = s->event.data_size = cursor_read(s, 0);
    if (s->cursor.faulted)
        count_loss(LOSS_UNREADABLE);
    if (len && is_real_answer(s, len))
        emit(s, p, PRIORITY_ANSWER);
}

__noinline int observe_reply(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s)
        return 0;
    const struct channel *channel = &s->event.write.channel;
    event_begin(s, EVENT_REPLY);
    describe_channel(s, &s->op.source);
    /* The process can change the sender that the call wrote back, so the socket's own peer wins. */
    if (!channel->peer.port && s->op.peer.address)
        describe_socket(s, true);

    bool metadata = kind_is_network(channel->kind) && channel->peer.port != DNS_PORT;
    if (metadata && !is_metadata_service(channel))
        return 0;
    if (metadata)
        s->event.flags |= EVENT_UNLEARNED;
    if (channel->kind == CHANNEL_UDP || channel->kind == CHANNEL_RAW) {
        report_datagram(s, p);
        return 0;
    }
    open_reply(s, REPLY_COPY_MAX);
    return emit_cursor(s, p, metadata);
}

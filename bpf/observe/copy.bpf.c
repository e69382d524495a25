/* See copy.h. */
#include "observe/copy.h"

#include "enforce/hold.h"
#include "lib/streams.h"
#include "observe/describe.h"
#include "observe/mark.h"
#include "observe/read.h"

/* How long a socket is held at most for a copy that does not block, and so returns long before. */
#define UNREPORTED_HOLD NSEC_PER_SEC

/*
 * A file's bytes go to an exit without passing through user memory, so user space reads the file.
 */
SHARED_INLINE void report_copy(struct hook_scratch *s, struct tracked_process *p)
{
    const struct operation *op = &s->op;
    struct write_event *write = &s->event.write;
    const struct inode *inode = inode_of(op->source.file);
    s->event.type = EVENT_COPY;
    s->event.text_size = 0;
    if (is_remote(inode))
        s->event.flags |= EVENT_REMOTE_FS;
    identify(inode, &write->source);
    write->offset = source_offset(op);
    write->length = op->flags & OP_RETURNED
                        ? (u64)op->result
                        : min(op->length, BPF_CORE_READ(inode, i_size) - write->offset);
    s->subject.file = op->source.file;
    add_file_path(s);
    if (write->length)
        emit_holding(s, p, PRIORITY_NORMAL);
}

/* Bytes have gone from a pipe, a socket or a device to an exit, and nobody can read them. */
SHARED_INLINE void report_uncopied(struct hook_scratch *s, struct tracked_process *p, u64 offset,
                                   u64 source_inbox)
{
    struct write_event *write = &s->event.write;
    u64 edge = mix(channel_hash(&write->channel.id), EVENT_UNCOPIED << 16);
    if (cross_edge(p, edge, p->mark) == MARK_UNCHANGED)
        return;
    s->event.flags |= EVENT_UNCOPIED;
    s->event.data_size = write->context = 0;
    write->source.inode = source_inbox;
    write->offset = offset;
    write->length = s->op.result;
    write->frame_at = NO_FRAME;
    add_channel_name(s);
    emit(s, p, PRIORITY_NORMAL);
}

SHARED_INLINE bool is_exit(const struct event *event)
{
    const struct channel *channel = &event->write.channel;
    return channel->kind == CHANNEL_OUTPUT || kind_is_network(channel->kind) ||
           event->flags & EVENT_OUTPUT ||
           (channel->kind == CHANNEL_UNIX && !(event->flags & EVENT_PEER_WATCHED));
}

/*
 * Under enforcement a file must be judged before it is sent. A call that may block is reported on
 * entry. One that does not block offers the same bytes many times, so it is reported on return,
 * with what it took, and its socket is held until then.
 */
SHARED_INLINE void send_file(struct hook_scratch *s, struct tracked_process *p)
{
    bool returned = s->op.flags & OP_RETURNED;
    bool enforced = settings.enforced_cgroup && kind_is_network(s->event.write.channel.kind);
    bool on_entry = enforced && may_block(&s->op);
    if (enforced && !on_entry && !returned)
        hold_unscanned(s, bpf_ktime_get_boot_ns() + UNREPORTED_HOLD);
    if (on_entry ? !returned : s->op.result > 0)
        report_copy(s, p);
    if (enforced && !on_entry && returned)
        hold_unscanned(s, 0);
}

SHARED_INLINE bool is_regular(const struct inode *inode)
{
    return (BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFREG;
}

/*
 * A relay splices from its client's socket into a pipe, and from the pipe onwards. If the event's
 * channel is such a socket or such a pipe, this returns the socket's inbox. Otherwise it returns 0.
 */
SHARED_INLINE u64 find_source_inbox(const struct event *read)
{
    const struct channel *source = &read->write.channel;
    if (source->kind == CHANNEL_TCP && read->flags & EVENT_ACCEPTED)
        return network_inbox(source, INWARD);
    struct channel_id id = source->id;
    const struct tracked_stream *pipe =
        source->kind == CHANNEL_PIPE ? bpf_map_lookup_elem(&local_streams, &id) : NULL;
    return pipe ? pipe->spliced_from : 0;
}

/* The half of a copy that is like a write. */
__noinline int copy_to_target(struct hook_scratch *s, struct tracked_process *p, bool from_file,
                              u64 source_inbox)
{
    if (!s || !p)
        return 0;
    event_begin(s, EVENT_WRITE);
    if (describe_destination(s) == CHANNEL_NONE)
        return 0;
    if (s->op.result >= 0)
        put_mark(s, p, false);
    struct tracked_stream *stream = s->op.result > 0 ? stream_of_event(s) : NULL;
    u64 offset = stream ? stream->offset : 0;
    if (stream) {
        stream->offset += s->op.result;
        stream->spliced_from = source_inbox;
    }

    if (is_exit(&s->event) && from_file)
        send_file(s, p);
    else if (is_exit(&s->event) && s->op.result > 0)
        report_uncopied(s, p, offset, source_inbox);
    return 0;
}

__noinline int observe_copy(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !is_readable(s->op.source.file))
        return 0;
    const struct operation *op = &s->op;
    bool from_file = is_regular(inode_of(op->source.file));
    bool read_on_entry = from_file && op->flags & OP_RETURNED && !(op->flags & OP_CLONES);
    if (op->result >= 0 && !read_on_entry)
        observe_read(s, p);
    return copy_to_target(s, p, from_file,
                          op->result > 0 && !from_file ? find_source_inbox(&s->event) : 0);
}

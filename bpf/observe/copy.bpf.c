/* The calls that copy from one descriptor to another inside the kernel. */
#include "observe/copy.h"

#include "enforce/enforce.h"
#include "lib/task.h"

/* A call that does not block returns long before this. */
#define UNREPORTED_HOLD NSEC_PER_SEC

/* The argument of FICLONERANGE. */
struct clone_range {
    s64 source_fd;
    u64 offset;
    u64 length; /* 0 is up to the end */
};

/* Where in w->file the copy begins. The call moves its offset on by what it has copied. */
SHARED_INLINE u64 copy_offset(const struct work *w)
{
    const struct file *file = (const void *)w->file;
    u64 pointer = w->call == CALL_SENDFILE ? w->args[2] : w->args[1], offset = 0;
    if (w->call == CALL_IOCTL)
        return w->args[1];
    if (!pointer)
        return BPF_CORE_READ(file, f_pos) - w->result;
    if (w->compat)
        bpf_probe_read_user(&offset, 4, (const void *)pointer);
    else
        bpf_probe_read_user(&offset, 8, (const void *)pointer);
    return offset - w->result;
}

/* The bytes of w->file go to an exit without passing through memory: user space reads them. */
SHARED_INLINE void report_copy(struct work *w, struct process *p)
{
    struct write_event *write = &w->event.write;
    const struct inode *inode = work_inode(w);
    w->event.type = EVENT_COPY;
    w->event.text_size = 0;
    if (is_remote(inode))
        w->event.flags |= EVENT_REMOTE_FS;
    identify(inode, &write->source);
    write->offset = copy_offset(w);
    write->length = w->returning ? (u64)w->result
                                 : min(w->args[3], BPF_CORE_READ(inode, i_size) - write->offset);
    add_file_path(w);
    if (write->length)
        emit_holding(w, p, PRIORITY_NORMAL);
}

/* Bytes have gone from a pipe, a socket or a device to an exit, and nobody can read them. */
SHARED_INLINE void report_uncopied(struct work *w, struct process *p, u64 offset)
{
    struct write_event *write = &w->event.write;
    if (!is_news(p, mix(channel_hash(&write->channel.id), EVENT_UNCOPIED << 16), p->mark))
        return;
    w->event.flags |= EVENT_UNCOPIED;
    w->event.data_size = write->context = 0;
    write->source.inode = w->spliced_from;
    write->offset = offset;
    write->length = w->result;
    write->frame_at = NO_FRAME;
    add_channel_name(w);
    emit(w, p, PRIORITY_NORMAL);
}

SHARED_INLINE bool is_exit(const struct work *w)
{
    const struct channel *channel = &w->event.write.channel;
    return channel->kind == CHANNEL_OUTPUT || is_network(channel) ||
           w->event.flags & EVENT_OUTPUT ||
           (channel->kind == CHANNEL_UNIX && !(w->event.flags & EVENT_PEER_WATCHED));
}

/*
 * Under enforcement a file must be judged before it is sent. A call that blocks is reported on
 * entry. Any other offers the same bytes many times, so its socket is held until it has returned.
 */
SHARED_INLINE void send_file(struct work *w, struct process *p, const struct file *source)
{
    bool enforced = settings.enforced_cgroup && is_network(&w->event.write.channel);
    bool early = enforced && may_block(w);
    if (enforced && !early && !w->returning)
        hold_unscanned(w, bpf_ktime_get_boot_ns() + UNREPORTED_HOLD);
    w->file = (u64)source;
    if (early ? !w->returning : w->result > 0)
        report_copy(w, p);
    if (enforced && !early && w->returning)
        hold_unscanned(w, 0);
}

SHARED_INLINE bool is_regular(const struct file *file)
{
    return (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) == S_IFREG;
}

/* A relay splices from its client's socket to a pipe, and from there on. Returns that socket. */
SHARED_INLINE u64 source_inbox(struct work *w)
{
    const struct channel *source = &w->event.write.channel;
    if (source->kind == CHANNEL_TCP && w->event.flags & EVENT_ACCEPTED)
        return inet_inbox(source, source->local_port, source->peer.port);
    struct channel_id id = source->id;
    const struct stream *pipe =
        source->kind == CHANNEL_PIPE ? bpf_map_lookup_elem(&local_streams, &id) : NULL;
    return pipe ? pipe->spliced_from : 0;
}

/* Seen on return too, since the call may have waited for a writer that brought a mark. */
__noinline int on_copy(struct work *w, struct process *p, u32 from, u32 to)
{
    if (!w || !p)
        return 0;
    /* On entry nothing has checked this yet, and user space would read with its own rights. */
    const struct file *source = file_of(from);
    if (!(BPF_CORE_READ(source, f_mode) & FMODE_READ))
        return 0;
    bool from_file = is_regular(source);
    if (w->result >= 0 && (!w->returning || !from_file || w->call == CALL_IOCTL))
        on_read(w, p, from);
    w->spliced_from = w->result > 0 && !from_file ? source_inbox(w) : 0;

    event_begin(w, EVENT_WRITE);
    w->reported = false;
    if (describe_channel(w, to) == CHANNEL_NONE)
        return 0;
    if (w->result >= 0)
        put_mark(w, p);
    struct stream *stream = w->result > 0 ? stream_of_event(w) : NULL;
    u64 offset = stream ? stream->offset : 0;
    if (stream) {
        stream->offset += w->result;
        stream->spliced_from = w->spliced_from;
    }

    if (is_exit(w) && from_file)
        send_file(w, p, source);
    else if (is_exit(w) && w->result > 0)
        report_uncopied(w, p, offset);
    return 0;
}

/* Makes the call a copy that has returned: from the offset in w->args[1] of the file in args[2]. */
__noinline int unpack_clone(struct work *w)
{
    if (!w)
        return false;
    struct clone_range range = {.source_fd = w->args[2]};
    if ((u32)w->args[1] == FICLONERANGE &&
        bpf_probe_read_user(&range, sizeof(range), (const void *)w->args[2])) {
        count_loss(LOSS_UNREADABLE);
        return false;
    }
    const struct file *source = file_of(range.source_fd);
    w->args[1] = range.offset;
    w->args[2] = range.source_fd;
    w->result = range.length ?: BPF_CORE_READ(source, f_inode, i_size) - range.offset;
    return true;
}

/* See mark.h. */
#include "observe/mark.h"

#include "lib/owner.h"
#include "lib/quiet.h"
#include "observe/describe.h"

__noinline enum mark_change cross_edge(struct tracked_process *p, u64 edge, u64 mark)
{
    if (!p)
        return MARK_UNCHANGED;
    u64 key = mix(p->serial, edge);
    enum mark_change change = mark_change_on_edge(bpf_map_lookup_elem(&edges, &key), mark);
    if (change != MARK_UNCHANGED)
        bpf_map_update_elem(&edges, &key, &mark, BPF_ANY);
    return change;
}

SHARED_INLINE u64 *find_mark(const struct channel *channel)
{
    struct channel_id id = channel_mark_id(channel);
    if (channel->kind != CHANNEL_FILE)
        return bpf_map_lookup_elem(&stream_marks, &id);
    struct file_state *state = bpf_map_lookup_elem(&files, &id);
    return state ? &state->mark : NULL;
}

__noinline int flag_file(struct hook_scratch *s, u32 flags)
{
    if (!s)
        return 0;
    struct channel_id id = s->event.write.channel.id;
    struct file_state fresh = {.flags = flags};
    bpf_map_update_elem(&files, &id, &fresh, BPF_NOEXIST);

    struct file_state *state = bpf_map_lookup_elem(&files, &id);
    if (!state)
        count_loss(LOSS_FILE_TABLE);
    else if (flags & (FILE_CREDENTIAL | FILE_IGNORED))
        state->flags = (state->flags & FILE_PROBED) | flags;
    else
        state->flags |= flags;
    forget_quiet_reads();
    return 0;
}

/*
 * Adds an entry for the mark of the event's pipe or socket. Its owner (see lib/owner.h) should be
 * the reading end, which is known here for a pipe and for a connected Unix socket. Any other reader
 * became the owner when it connected or bound. If there is none, the writing end is the owner.
 */
SHARED_INLINE void add_stream_mark(const struct hook_scratch *s, const struct channel_id *id,
                                   u64 mark)
{
    const struct unix_sock *sock = (const void *)s->subject.sock;
    enum channel_kind kind = s->event.write.channel.kind;
    const struct sock *peer = kind == CHANNEL_UNIX ? BPF_CORE_READ(sock, peer) : NULL;
    struct entry_owner owner = peer ? sock_owner(peer) : inode_owner(subject_inode(s));
    if (!set_owner(id, owner, peer || kind == CHANNEL_PIPE ? BPF_ANY : BPF_NOEXIST))
        return;
    long err = bpf_map_update_elem(&stream_marks, id, &mark, BPF_NOEXIST);
    if (err && err != -EEXIST)
        count_loss(LOSS_CHANNEL_TABLE);
}

__noinline int mark_channel(struct hook_scratch *s, u64 mark)
{
    if (!s || !channel_is_local(&s->event.write.channel))
        return 0;
    const struct channel *channel = &s->event.write.channel;
    struct channel_id id = channel_mark_id(channel);
    shared.any_marks = true;
    if (channel->kind == CHANNEL_FILE)
        flag_file(s, 0);
    else
        add_stream_mark(s, &id, mark);

    u64 *current = find_mark(channel);
    if (current)
        mark_raise(current, mark);
    forget_quiet_reads();
    return 0;
}

/* An event about a mark names a socket by its inbox, which the writer and the reader both know. */
SHARED_INLINE void begin_mark_event(struct hook_scratch *s, enum event_type type)
{
    s->event.type = type;
    s->event.write.channel.id = channel_mark_id(&s->event.write.channel);
}

__noinline int take_mark(struct hook_scratch *s, struct tracked_process *p)
{
    u64 *found = s && shared.any_marks ? find_mark(&s->event.write.channel) : NULL;
    u64 mark = found ? *found : 0;
    if (!mark)
        return 0;

    begin_mark_event(s, EVENT_TAKE);
    enum mark_change change = cross_edge(p, read_edge(&s->event.write.channel), mark);
    return change != MARK_UNCHANGED && emit_marking(s, p, mark_passed_on(change, mark, FRESH_MARK));
}

__noinline bool put_mark(struct hook_scratch *s, struct tracked_process *p, bool reported)
{
    if (!s || !p)
        return reported;
    const struct channel *channel = &s->event.write.channel;
    u64 mark = p->mark;
    if (!write_crosses_edge(&s->event, mark))
        return reported;

    enum mark_change change = cross_edge(p, write_edge(channel), mark);
    if (write_must_check_channel(change, channel, mark)) {
        u64 *current = find_mark(channel);
        change = current && *current ? MARK_UNCHANGED : MARK_NEWER;
    }
    if (change == MARK_UNCHANGED)
        return reported;

    if (!reported) {
        s->event.data_size = s->event.write.context = 0;
        add_channel_name(s);
        reported = emit(s, p, mark ? PRIORITY_NORMAL : PRIORITY_MINOR);
    }
    if (mark)
        mark_channel(s, mark_passed_on(change, mark, s->event.time));
    return reported;
}

__noinline int reset_channel(struct hook_scratch *s, struct tracked_process *p)
{
    u64 *mark = s && shared.any_marks ? find_mark(&s->event.write.channel) : NULL;
    if (!mark || !*mark)
        return 0;
    *mark = 0;
    begin_mark_event(s, EVENT_RESET);
    return emit(s, p, PRIORITY_NORMAL);
}

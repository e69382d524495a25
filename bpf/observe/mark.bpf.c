/*
 * Marks, which move in the kernel because the reader is usually waiting already.
 *
 * A mark here says only that its bearer may carry something. Each move is reported as an edge, and
 * the engine works out what really moved. The first edge between a process and a channel makes a
 * new mark; a repeated one passes the old mark on. So news always travels downstream, and two
 * processes that talk back and forth soon have nothing to report.
 */
#include "lib/task.h"

enum direction {
    INWARD = 1,
    OUTWARD,
};

enum news {
    NO_NEWS,
    NEW_MARK,
    NEW_EDGE,
};

/* Remembers the mark that crossed an edge of this process. Returns an enum news. */
__noinline int is_news(struct process *p, u64 edge, u64 mark)
{
    if (!p)
        return NO_NEWS;
    u64 key = mix(p->serial, edge);
    u64 *last = bpf_map_lookup_elem(&edges, &key);
    if (last && *last == mark)
        return NO_NEWS;
    bpf_map_update_elem(&edges, &key, &mark, BPF_ANY);
    return last ? NEW_MARK : NEW_EDGE;
}

/* A socket's mark is with whoever receives from it. */
SHARED_INLINE struct channel_id marked_id(const struct channel *channel)
{
    return is_socket(channel) ? (struct channel_id){.inode = channel->inbox} : channel->id;
}

SHARED_INLINE u64 *find_mark(const struct channel *channel)
{
    struct channel_id id = marked_id(channel);
    if (channel->kind != CHANNEL_FILE)
        return bpf_map_lookup_elem(&stream_marks, &id);
    struct file_state *state = bpf_map_lookup_elem(&files, &id);
    return state ? &state->mark : NULL;
}

/* Sets flags on the file that is the event's channel. */
__noinline int flag_file(struct work *w, u32 flags)
{
    if (!w)
        return 0;
    struct channel_id id = w->event.write.channel.id;
    struct file_state fresh = {.flags = flags};
    bpf_map_update_elem(&files, &id, &fresh, BPF_NOEXIST);

    struct file_state *state = bpf_map_lookup_elem(&files, &id);
    if (!state)
        count_loss(LOSS_FILE_TABLE);
    else if (flags & (FILE_CREDENTIAL | FILE_IGNORED))
        state->flags = (state->flags & FILE_PROBED) | flags;
    else
        state->flags |= flags;
    return 0;
}

/*
 * Makes room for the mark of the event's pipe or socket, for as long as its reader is there. Where
 * that is not known here, the reader was noted when it connected or bound, or the writer stands in.
 */
SHARED_INLINE void add_stream_mark(const struct work *w, const struct channel_id *id, u64 mark)
{
    const struct unix_sock *sock = (const void *)w->sock;
    enum channel_kind kind = w->event.write.channel.kind;
    const struct sock *peer = kind == CHANNEL_UNIX ? BPF_CORE_READ(sock, peer) : NULL;
    struct owner owner = peer ? sock_owner(peer) : inode_owner(work_inode(w));
    if (!set_owner(id, owner, peer || kind == CHANNEL_PIPE ? BPF_ANY : BPF_NOEXIST))
        return;
    long err = bpf_map_update_elem(&stream_marks, id, &mark, BPF_NOEXIST);
    if (err && err != -EEXIST)
        count_loss(LOSS_CHANNEL_TABLE);
}

/* Call it after the event is sent: a reader's edge must not overtake the writer's. */
__noinline int mark_channel(struct work *w, u64 mark)
{
    if (!w || !is_local(&w->event.write.channel))
        return 0;
    const struct channel *channel = &w->event.write.channel;
    struct channel_id id = marked_id(channel);
    shared.any_marks = true;
    if (channel->kind == CHANNEL_FILE)
        flag_file(w, 0);
    else
        add_stream_mark(w, &id, mark);

    u64 *current = find_mark(channel);
    if (current && *current < mark)
        *current = mark;
    return 0;
}

SHARED_INLINE void name_by_mark(struct work *w, enum event_type type)
{
    w->event.type = type;
    w->event.write.channel.id = marked_id(&w->event.write.channel);
}

/* The process has read from the event's channel. */
__noinline int take_mark(struct work *w, struct process *p)
{
    u64 *found = w && shared.any_marks ? find_mark(&w->event.write.channel) : NULL;
    u64 mark = found ? *found : 0;
    if (!mark)
        return 0;

    name_by_mark(w, EVENT_TAKE);
    enum news news = is_news(p, mix(channel_hash(&w->event.write.channel.id), INWARD), mark);
    return news != NO_NEWS && emit_marking(w, p, news == NEW_EDGE ? 0 : mark);
}

SHARED_INLINE u64 outward_edge(const struct channel *channel)
{
    const u64 *peer = (const u64 *)&channel->peer;
    u64 edge = mix(channel_hash(&channel->id), OUTWARD);
    return mix(mix(mix(mix(edge, peer[0]), peer[1]), peer[2]), channel->inbox);
}

/* The process writes to the event's channel. Reports that, unless it is old news or just was. */
__noinline int put_mark(struct work *w, struct process *p)
{
    if (!w || !p)
        return 0;
    const struct channel *channel = &w->event.write.channel;
    u64 mark = p->mark;
    if (!mark && (!is_network(channel) || w->event.flags & EVENT_ACCEPTED))
        return 0;

    enum news news = is_news(p, outward_edge(channel), mark);
    if (news == NO_NEWS && mark && is_local(channel)) {
        u64 *current = find_mark(channel);
        news = current && *current ? NO_NEWS : NEW_MARK; /* it was emptied since */
    }
    if (news == NO_NEWS)
        return 0;

    if (!w->reported) {
        w->event.data_size = w->event.write.context = 0;
        add_channel_name(w);
        w->reported = emit(w, p, mark ? PRIORITY_NORMAL : PRIORITY_MINOR);
    }
    if (mark)
        mark_channel(w, news == NEW_EDGE ? w->event.time : mark);
    return 0;
}

/* The event's channel is empty, or new in the place of an old one. */
__noinline int reset_channel(struct work *w, struct process *p)
{
    u64 *mark = w && shared.any_marks ? find_mark(&w->event.write.channel) : NULL;
    if (!mark || !*mark)
        return 0;
    *mark = 0;
    name_by_mark(w, EVENT_RESET);
    return emit(w, p, PRIORITY_NORMAL);
}

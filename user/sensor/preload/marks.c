/*
 * Marks, kept as generously as the eBPF sensor keeps them (bpf/mark.bpf.c).
 *
 * The first edge between a process and a channel makes a new mark, and a repeated one passes the
 * old mark on. Unlike there, a mark is set before its event goes out, since the handler of that
 * event may take it back.
 */
#include "sensor/preload/collector.h"

enum mark_change {
    MARK_UNCHANGED,
    MARK_NEWER,
    MARK_NEW_EDGE,
};

/* A socket's mark is with whoever receives from it. */
static struct channel_id marked_id(const struct channel *channel)
{
    return channel->inbox ? (struct channel_id){.inode = channel->inbox} : channel->id;
}

/* Whether a watched process could read what is written there. */
static bool is_local(const struct channel *channel)
{
    return channel->kind == CHANNEL_FILE || channel->kind == CHANNEL_PIPE || channel->inbox;
}

static u64 *find_mark(const struct collector *collector, const struct channel *channel)
{
    struct channel_id id = marked_id(channel);
    return table_get(collector->marks, KEY(id));
}

static void raise_mark(struct collector *collector, const struct channel *channel, u64 mark)
{
    if (!is_local(channel))
        return;
    struct channel_id id = marked_id(channel);
    u64 *current = find_mark(collector, channel);
    if (!current)
        current = table_put(collector->marks, KEY(id), xalloc(sizeof(*current)));
    *current = MAX(*current, mark);
}

void mark_process(struct collector *collector, struct preload_process *process)
{
    process->mark = ++collector->serial;
}

void mark_channel(struct collector *collector, const struct channel *channel)
{
    raise_mark(collector, channel, ++collector->serial);
}

bool unmark_channel(struct collector *collector, const struct channel *channel)
{
    struct channel_id id = marked_id(channel);
    return table_remove(collector->marks, KEY(id));
}

/* Remembers the mark that crossed an edge. Forgetting one only costs an event. */
static enum mark_change cross_edge(struct collector *collector,
                                   const struct preload_process *process,
                                   const struct channel *channel, enum data_direction direction,
                                   u64 mark)
{
    const struct {
        u64 serial, direction, inbox;
        struct channel_id id;
        struct endpoint peer;
    } edge = {process->serial, direction, channel->inbox, channel->id, channel->peer};

    u64 key = keyed_hash(&edge, sizeof(edge)), *last = table_get(collector->edges, KEY(key));
    if (!last) {
        table_put(collector->edges, KEY(key), xmemdup(&mark, sizeof(mark)));
        return MARK_NEW_EDGE;
    }
    enum mark_change change = *last == mark ? MARK_UNCHANGED : MARK_NEWER;
    *last = mark;
    return change;
}

bool put_mark(struct collector *collector, const struct preload_process *process,
              const struct event *write)
{
    const struct channel *channel = &write->write.channel;
    if (!process->mark && (!kind_is_network(channel->kind) || write->flags & EVENT_ACCEPTED))
        return false;

    enum mark_change change = cross_edge(collector, process, channel, OUTWARD, process->mark);
    if (!process->mark)
        return change != MARK_UNCHANGED;
    if (change == MARK_UNCHANGED && is_local(channel) && !find_mark(collector, channel))
        change = MARK_NEWER; /* it was emptied since */
    if (change != MARK_UNCHANGED)
        raise_mark(collector, channel,
                   change == MARK_NEW_EDGE ? ++collector->serial : process->mark);
    return change != MARK_UNCHANGED;
}

void receive_take(struct preload_delivery *delivery)
{
    struct collector *collector = delivery->collector;
    struct preload_process *process = delivery->process;
    if (!table_count(collector->marks))
        return;
    struct event event = channel_event(delivery, EVENT_TAKE, INWARD);
    struct channel *channel = &event.write.channel;
    const u64 *mark = find_mark(collector, channel);
    if (!mark)
        return;

    channel->id = marked_id(channel);
    enum mark_change change = cross_edge(collector, process, channel, INWARD, *mark);
    if (change == MARK_UNCHANGED)
        return;
    process->mark = change == MARK_NEW_EDGE ? ++collector->serial : MAX(process->mark, *mark);
    emit_event(collector, process, event, (struct event_payload){0});
}

/*
 * The collector's tables of marks. include/marks.h decides when a mark moves.
 *
 * The collector sets a mark before it emits the event, because the event's handler may clear the
 * mark again. Its marks are numbers from a counter.
 */
#include "marks.h"

#include "sensor/preload/collector.h"

static u64 fresh_mark(struct collector *collector)
{
    return ++collector->serial;
}

static u64 *find_mark(const struct collector *collector, const struct channel *channel)
{
    struct channel_id id = channel_mark_id(channel);
    return table_get(collector->marks, KEY(id));
}

static void raise_channel_mark(struct collector *collector, const struct channel *channel, u64 mark)
{
    if (!channel_is_local(channel))
        return;
    struct channel_id id = channel_mark_id(channel);
    u64 *held = find_mark(collector, channel);
    mark_raise(held ?: table_put(collector->marks, KEY(id), xalloc(sizeof(*held))), mark);
}

void mark_process(struct collector *collector, struct preload_process *process)
{
    process->mark = fresh_mark(collector);
}

void mark_channel(struct collector *collector, const struct channel *channel)
{
    raise_channel_mark(collector, channel, fresh_mark(collector));
}

bool unmark_channel(struct collector *collector, const struct channel *channel)
{
    struct channel_id id = channel_mark_id(channel);
    return table_remove(collector->marks, KEY(id));
}

/* Remembers the mark that crossed an edge. An edge that is evicted is only reported once more. */
static enum mark_change cross_edge(struct collector *collector,
                                   const struct preload_process *process, u64 edge, u64 mark)
{
    const u64 key[] = {process->serial, edge};
    u64 *last = table_get(collector->edges, KEY(key));
    enum mark_change change = mark_change_on_edge(last, mark);
    if (last)
        *last = mark;
    else
        table_put(collector->edges, KEY(key), xmemdup(&mark, sizeof(mark)));
    return change;
}

bool put_mark(struct collector *collector, const struct preload_process *process,
              const struct event *write)
{
    const struct channel *channel = &write->write.channel;
    u64 mark = process->mark;
    if (!write_crosses_edge(write, mark))
        return false;

    enum mark_change change = cross_edge(collector, process, write_edge(channel), mark);
    if (write_must_check_channel(change, channel, mark) && !find_mark(collector, channel))
        change = MARK_NEWER;
    if (change == MARK_UNCHANGED)
        return false;
    if (mark)
        raise_channel_mark(collector, channel, mark_passed_on(change, mark, fresh_mark(collector)));
    return true;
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

    enum mark_change change = cross_edge(collector, process, read_edge(channel), *mark);
    if (change == MARK_UNCHANGED)
        return;
    mark_raise(&process->mark, mark_passed_on(change, *mark, fresh_mark(collector)));
    channel->id = channel_mark_id(channel);
    emit_event(collector, process, event, (struct event_payload){0});
}

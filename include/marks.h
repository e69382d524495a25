/*
 * When a sensor moves a mark, and when it reports the move.
 *
 * A sensor's mark says only that a process or a channel may carry a secret. It is a number that
 * grows with time, or 0 for no mark. Marks cross edges: an edge is one process reading from, or
 * writing to, one channel. The sensor reports each crossing that changes something, and the engine
 * works out from those reports which secrets really moved.
 *
 * The first crossing of an edge makes a fresh mark, so that every process further downstream
 * reports its edges again. A later crossing passes the existing mark on. Two processes that talk
 * back and forth therefore soon hold the same mark, and have nothing more to report.
 *
 * Each sensor has its own tables: the marks, and the mark that last crossed each edge.
 */
#pragma once

#include "channels.h"
#include "endpoints.h"

/* What one crossing of an edge changes. All but MARK_UNCHANGED are reported. */
enum mark_change {
    MARK_UNCHANGED,
    MARK_NEWER,    /* the edge is known, and a different mark crosses it */
    MARK_NEW_EDGE, /* nothing has crossed this edge, or the sensor has forgotten it */
};

/* Names the edge of a read, among those of one process. */
SHARED_INLINE u64 read_edge(const struct channel *channel)
{
    struct channel_id id = channel_mark_id(channel);
    return mix(channel_hash(&id), INWARD);
}

/* Names the edge of a write. A datagram socket has one edge for each peer that it sends to. */
SHARED_INLINE u64 write_edge(const struct channel *channel)
{
    const address_word *peer = (const address_word *)channel->peer.address;
    u64 edge = mix(channel_hash(&channel->id), OUTWARD);
    return mix(mix(mix(mix(edge, peer[0]), peer[1]), channel->peer.port), channel->inbox);
}

/*
 * Whether a write counts as crossing an edge. Those of a marked process all do. Those of an
 * unmarked one do only on a client's network socket, so that each destination is reported once.
 */
SHARED_INLINE bool write_crosses_edge(const struct event *write, u64 process_mark)
{
    return process_mark ||
           (kind_is_network(write->write.channel.kind) && !(write->flags & EVENT_ACCEPTED));
}

/* last is the mark that crossed the edge before, or NULL if the edge is not in the table. */
SHARED_INLINE enum mark_change mark_change_on_edge(const u64 *last, u64 mark)
{
    if (!last)
        return MARK_NEW_EDGE;
    return *last == mark ? MARK_UNCHANGED : MARK_NEWER;
}

/*
 * A channel loses its mark when it is emptied. So a marked process that repeats a write has to
 * look at the channel, and if the mark is gone, the write counts as MARK_NEWER after all.
 */
SHARED_INLINE bool write_must_check_channel(enum mark_change change, const struct channel *channel,
                                            u64 process_mark)
{
    return change == MARK_UNCHANGED && process_mark && channel_is_local(channel);
}

/* The mark that the far side of an edge gets. fresh must be newer than every existing mark. */
SHARED_INLINE u64 mark_passed_on(enum mark_change change, u64 mark, u64 fresh)
{
    return change == MARK_NEW_EDGE ? fresh : mark;
}

/* A process or a channel keeps the newest mark that has reached it. */
SHARED_INLINE void mark_raise(u64 *held, u64 mark)
{
    if (*held < mark)
        *held = mark;
}

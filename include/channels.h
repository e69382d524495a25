/*
 * How both sensors name channels, so that a read can be matched to the write that fed it.
 *
 * The writer and the reader of a file or a pipe see the same inode. The two ends of a connection
 * are different sockets, so each direction gets a number that both ends can work out: the inbox of
 * the receiving socket. An inbox is never 0.
 */
#pragma once

#include "events.h"
#include "hash.h"

/* Which way data moves, as the process that makes the call sees it. */
enum data_direction {
    INWARD = 1,
    OUTWARD,
};

SHARED_INLINE u64 channel_hash(const struct channel_id *id)
{
    return mix(mix(id->inode, 0), (u64)id->device << 32 | id->generation);
}

SHARED_INLINE bool kind_is_network(u32 kind)
{
    return kind >= CHANNEL_TCP && kind <= CHANNEL_RAW;
}

SHARED_INLINE bool kind_is_socket(u32 kind)
{
    return kind == CHANNEL_UNIX || kind_is_network(kind);
}

/* Whether a watched process could read what is written to this channel. */
SHARED_INLINE bool channel_is_local(const struct channel *channel)
{
    return channel->kind == CHANNEL_FILE || channel->kind == CHANNEL_PIPE || channel->inbox;
}

/* A datagram socket has one inbox for all senders, so only TCP counts the sender's port. */
SHARED_INLINE u64 port_inbox(u32 netns, u32 kind, u16 receiver, u16 sender)
{
    u64 ports = (u64)receiver << 16 | (kind == CHANNEL_TCP ? sender : 0);
    return mix(mix(netns, kind), ports) | 1;
}

/* The inbox that a network socket reads from (INWARD), or writes to (OUTWARD). */
SHARED_INLINE u64 network_inbox(const struct channel *channel, enum data_direction direction)
{
    if (direction == INWARD)
        return port_inbox(channel->netns, channel->kind, channel->local_port, channel->peer.port);
    return port_inbox(channel->netns, channel->kind, channel->peer.port, channel->local_port);
}

/* The id under which a channel's mark is kept. For a socket, that is the inbox. */
SHARED_INLINE struct channel_id channel_mark_id(const struct channel *channel)
{
    return kind_is_socket(channel->kind) ? (struct channel_id){.inode = channel->inbox}
                                         : channel->id;
}

/*
 * Finding a channel's struct tracked_stream. Files, pipes and Unix sockets have theirs in the map
 * local_streams. Network sockets and TLS sessions have theirs in first_connections, which grows
 * with use. Those that find no room there take turns in connections, so no write goes unscanned.
 */
#pragma once

#include "channels.h"
#include "lib/scratch.h"

/* A TLS session's plaintext is a stream of its own. No file has device 0, so the id is unique. */
SHARED_INLINE struct channel_id session_id(const struct tracked_process *p, u64 session)
{
    return (struct channel_id){.inode = mix(p->serial, session)};
}

/* Each adds a stream unless it is there. file is that of a socket, or 0 for a TLS session. */
int add_connection(const struct channel_id *id, u64 file);
int add_local_stream(const struct channel_id *id);

SHARED_INLINE struct tracked_stream *find_connection(const struct channel_id *id)
{
    return bpf_map_lookup_elem(&first_connections, id) ?: bpf_map_lookup_elem(&connections, id);
}

SHARED_INLINE void remove_connection(const struct channel_id *id)
{
    if (bpf_map_delete_elem(&first_connections, id))
        bpf_map_delete_elem(&connections, id);
}

SHARED_INLINE struct tracked_stream *find_stream(const struct channel *channel)
{
    struct channel_id id = channel->id;
    return kind_is_network(channel->kind) ? find_connection(&id)
                                          : bpf_map_lookup_elem(&local_streams, &id);
}

/* Adds the stream if it is new. */
SHARED_INLINE struct tracked_stream *stream_of_event(const struct hook_scratch *s)
{
    const struct channel *channel = &s->event.write.channel;
    struct tracked_stream *stream = find_stream(channel);
    if (stream)
        return stream;
    if (kind_is_network(channel->kind))
        add_connection(&channel->id, s->subject.file);
    else
        add_local_stream(&channel->id);
    return find_stream(channel);
}

/*
 * Finding a channel's struct tracked_stream. Network sockets and TLS sessions have theirs in the
 * map connections. Files, pipes and Unix sockets have theirs in local_streams.
 */
#pragma once

#include "channels.h"
#include "lib/scratch.h"

/* A TLS session's plaintext is a stream of its own. No file has device 0, so the id is unique. */
SHARED_INLINE struct channel_id session_id(const struct tracked_process *p, u64 session)
{
    return (struct channel_id){.inode = mix(p->serial, session)};
}

/* All zeros, and too large for the stack. It is an array so that the skeleton needs no struct. */
extern const u64 empty_stream[sizeof(struct tracked_stream) / 8];

/* Gives a new stream its owner (see owner.h): a socket's file or, for 0, the running process. */
int own_stream(const struct channel_id *id, u64 file);

/* Adds the stream if it is new. file is that of a network socket, and 0 for any other stream. */
SHARED_INLINE struct tracked_stream *find_stream(void *map, const struct channel_id *id, u64 file)
{
    struct tracked_stream *stream = bpf_map_lookup_elem(map, id);
    if (stream)
        return stream;
    if (!bpf_map_update_elem(map, id, empty_stream, BPF_NOEXIST) && (file || !id->device))
        own_stream(id, file);
    stream = bpf_map_lookup_elem(map, id);
    if (!stream)
        count_loss(LOSS_NO_MEMORY);
    return stream;
}

SHARED_INLINE struct tracked_stream *stream_of_event(const struct hook_scratch *s)
{
    struct channel_id id = s->event.write.channel.id;
    if (kind_is_network(s->event.write.channel.kind))
        return find_stream(&connections, &id, s->subject.file);
    return find_stream(&local_streams, &id, 0);
}

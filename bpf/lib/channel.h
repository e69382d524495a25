/* Small questions about channels and the streams of bytes that are written to them. */
#pragma once

#include "lib/owner.h"
#include "lib/work.h"

SHARED_INLINE u64 channel_hash(const struct channel_id *id)
{
    return mix(id->inode, (u64)id->device << 32 | id->generation);
}

SHARED_INLINE bool is_network(const struct channel *channel)
{
    return channel->kind >= CHANNEL_TCP && channel->kind <= CHANNEL_RAW;
}

SHARED_INLINE bool is_socket(const struct channel *channel)
{
    return channel->kind == CHANNEL_UNIX || is_network(channel);
}

/* Whether a watched process could read what is written there. */
SHARED_INLINE bool is_local(const struct channel *channel)
{
    return channel->kind == CHANNEL_FILE || channel->kind == CHANNEL_PIPE || channel->inbox;
}

SHARED_INLINE void add_channel_name(struct work *w)
{
    if (w->event.text_size)
        return;
    if (w->event.write.channel.kind == CHANNEL_FILE)
        add_file_path(w);
    else if (w->event.write.channel.kind == CHANNEL_UNIX)
        add_socket_path(w);
}

/* Both ends of a local connection can work this out. A datagram's sender does not count. */
SHARED_INLINE u64 port_inbox(u32 netns, enum channel_kind kind, u16 receiver, u16 sender)
{
    u64 ports = (u64)receiver << 16 | (kind == CHANNEL_TCP ? sender : 0);
    return mix(mix(netns, kind), ports) | 1;
}

SHARED_INLINE u64 inet_inbox(const struct channel *channel, u16 receiver, u16 sender)
{
    return port_inbox(channel->netns, channel->kind, receiver, sender);
}

/* A TLS session's plaintext is a stream of its own. No file has device 0. */
SHARED_INLINE struct channel_id session_id(const struct process *p, u64 session)
{
    return (struct channel_id){.inode = mix(p->serial, session)};
}

/* Too large for the stack. Words, since the skeleton would have to know the struct. */
extern const u64 empty_stream[sizeof(struct stream) / 8];

/* channel.bpf.c */
int own_stream(const struct channel_id *id, u64 file);

/* file is the socket that an entry of connections is about. It is 0 for any other entry. */
SHARED_INLINE struct stream *find_stream_of(void *map, const struct channel_id *id, u64 file)
{
    struct stream *stream = bpf_map_lookup_elem(map, id);
    if (stream)
        return stream;
    if (!bpf_map_update_elem(map, id, empty_stream, BPF_NOEXIST) && (file || !id->device))
        own_stream(id, file);
    stream = bpf_map_lookup_elem(map, id);
    if (!stream)
        count_loss(LOSS_NO_MEMORY);
    return stream;
}

SHARED_INLINE struct stream *find_stream(void *map, const struct channel_id *id)
{
    return find_stream_of(map, id, 0);
}

SHARED_INLINE struct stream *stream_of_event(const struct work *w)
{
    struct channel_id id = w->event.write.channel.id;
    if (is_network(&w->event.write.channel))
        return find_stream_of(&connections, &id, w->file);
    return find_stream(&local_streams, &id);
}

/* The bytes being written, after their context. */
SHARED_INLINE const u8 *chunk_of(const struct work *w)
{
    return (const u8 *)w->data + EVENT_CONTEXT_MAX;
}

SHARED_INLINE bool is_client_hello(const u8 *bytes, u64 len)
{
    return len > TLS_HEADER && bytes[0] == 0x16 && bytes[1] == 3 && bytes[TLS_HEADER] == 1;
}

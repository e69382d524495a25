/* See stream.h. */
#include "observe/stream.h"

#include "enforce/hold.h"
#include "lib/cursor.h"
#include "lib/queue.h"
#include "observe/describe.h"
#include "observe/mark.h"
#include "observe/protocol.h"
#include "observe/scan.h"
#include "observe/tls/tls.h"

/* Bytes that are offered again are copied again up to this size, so user space sees the retry. */
#define RETRY_COPY (128 << 10)

/* A TLS library's plaintext has no channel. Its hook does without that code, and so loads sooner.
 */
enum stream_kind {
    OF_CHANNEL,
    OF_PLAINTEXT,
};

/* TCP sends again what a hold drops. A datagram is lost, so holding one needs a suspicion. */
SHARED_INLINE void hold_for_chunk(struct hook_scratch *s, enum queue_priority priority)
{
    bool matched = priority == PRIORITY_MATCH, is_tcp = s->event.write.channel.kind == CHANNEL_TCP;
    bool always_held = is_tcp && (priority != PRIORITY_RACE || s->event.write.session);
    s->event.write.hold = 0;
    if (always_held || matched || s->progress.suspect)
        hold_socket(s, matched || s->event.write.session);
}

SHARED_INLINE void report_chunk(const struct loop_context *loop, enum stream_kind kind,
                                enum queue_priority priority)
{
    struct hook_scratch *s = loop->s;
    s->event.data_size = EVENT_CONTEXT_MAX + s->cursor.chunk_len;
    s->event.write.context = EVENT_CONTEXT_MAX;
    if (kind == OF_CHANNEL)
        add_channel_name(s);
    if (kind == OF_CHANNEL && settings.enforced_cgroup)
        hold_for_chunk(s, priority);
    if (!emit(s, loop->p, priority)) {
        /* Bytes in which the scan found nothing may go. They only count as unread. */
        if (priority == PRIORITY_COPY)
            s->event.flags |= EVENT_UNCOPIED;
        else if (kind == OF_PLAINTEXT)
            loop->stream->unjudged = true;
        else if (settings.enforced_cgroup)
            deny_unjudged(s, loop->p);
        return;
    }
    s->progress.reported = true;
    /* The chunk may hold a secret. If user space finds that it does not, it removes the mark. */
    if (kind == OF_CHANNEL && (priority == PRIORITY_MATCH || s->progress.racing))
        mark_channel(s, s->event.time);
}

/* Under enforcement, a socket is cut if its racing bytes find no room, so those rank higher. */
SHARED_INLINE enum queue_priority race_priority(const struct hook_scratch *s)
{
    if (settings.enforced_cgroup && kind_is_network(s->event.write.channel.kind))
        return PRIORITY_NORMAL;
    return s->progress.leaves ? PRIORITY_COPY : PRIORITY_RACE;
}

/* Whether user space gets the chunk even if the scan finds nothing in it. */
SHARED_INLINE bool is_copied(const struct hook_scratch *s, const struct tracked_stream *stream)
{
    bool retried = kind_is_network(s->event.write.channel.kind) || s->event.flags & EVENT_PLAINTEXT;
    retried &= stream->offset + s->cursor.chunk_len <= stream->copied_until;
    return s->progress.leaves && (!retried || s->event.write.length <= RETRY_COPY);
}

SHARED_INLINE long send_chunk(struct loop_context *loop, enum stream_kind kind)
{
    struct hook_scratch *s = loop->s;
    struct tracked_stream *stream = loop->stream;
    if (!cursor_read(s, EVENT_CONTEXT_MAX))
        return LOOP_DONE;

    s->event.write.offset = stream->offset;
    bool wanted = protocol_wants(s, stream);
    if (kind == OF_CHANNEL && s->event.write.channel.kind == CHANNEL_TCP)
        s->progress.direct_session = follow_tls(s, loop->p, stream);

    bool ciphertext =
        kind == OF_CHANNEL && (stream->protocol == STREAM_TLS || stream->socket.session);
    bool copied = !ciphertext && is_copied(s, stream);
    if ((copied || (s->progress.racing && !s->progress.leaves)) && is_flooding(loop->p))
        s->progress.wait_until =
            wait_for_room(loop->p, copied ? PRIORITY_COPY : PRIORITY_RACE, s->progress.wait_until);
    bool matched = scan_chunk(s);
    bool racing = s->progress.racing && !(ciphertext && stream->socket.session);
    enum queue_priority priority = racing ? race_priority(s) : PRIORITY_COPY;
    if (matched || wanted)
        priority = matched ? PRIORITY_MATCH : PRIORITY_NORMAL;
    if (matched || wanted || racing || copied)
        report_chunk(loop, kind, priority);

    stream->offset += s->cursor.chunk_len;
    if (stream->offset > stream->copied_until)
        stream->copied_until = stream->offset;
    /* This chunk's end is the next one's context. The copy runs forwards, so it may overlap. */
    bpf_probe_read_kernel(s->data, EVENT_CONTEXT_MAX,
                          s->data + at_most(s->cursor.chunk_len, CHUNK));
    return s->cursor.done < s->cursor.limit ? LOOP_ON : LOOP_DONE;
}

static long send_channel_chunk(u32 index _unused_, struct loop_context *loop)
{
    return send_chunk(loop, OF_CHANNEL);
}

static long send_plaintext_chunk(u32 index _unused_, struct loop_context *loop)
{
    return send_chunk(loop, OF_PLAINTEXT);
}

/* A monitor reads a server's responses only if the server could have a known secret in them. */
SHARED_INLINE bool leaves_sandbox(const struct hook_scratch *s, const struct tracked_process *p)
{
    const struct channel *channel = &s->event.write.channel;
    if (s->event.flags & (EVENT_PLAINTEXT | EVENT_OUTPUT) || channel->kind == CHANNEL_OUTPUT)
        return true;
    bool has_own_peer =
        s->event.flags & EVENT_PEER_WATCHED &&
        (settings.scope == WATCH_CHILDREN || channel->peer_cgroup == bpf_get_current_cgroup_id());
    if (!kind_is_socket(channel->kind) || has_own_peer)
        return false;
    return !(s->event.flags & EVENT_ACCEPTED) || settings.scope == WATCH_CHILDREN || p->mark ||
           p->inputs_watched;
}

/* When a process floods a local channel with one secret, each match is reported once a second. */
SHARED_INLINE u64 choose_match_key(const struct hook_scratch *s, const struct tracked_process *p)
{
    if (s->progress.leaves || kind_is_network(s->event.write.channel.kind) || !is_flooding(p))
        return 0;
    u64 second = bpf_ktime_get_boot_ns() / NSEC_PER_SEC;
    return mix(mix(p->serial, channel_hash(&s->event.write.channel.id)), second) | 1;
}

/*
 * While a secret may be unlearned, bytes that leave are copied, for user space to match later.
 * Bytes that stay inside are copied only from the process that read the secret. Otherwise every
 * build would be copied whole.
 */
SHARED_INLINE void find_race(struct hook_scratch *s, struct tracked_process *p)
{
    const struct channel *channel = &s->event.write.channel;
    enum unlearned_reads reads = find_unlearned_reads(p);
    if (reads == UNLEARNED_NONE)
        return;
    bool stays = channel_is_local(channel) && !kind_is_network(channel->kind) &&
                 !(s->event.flags & EVENT_OUTPUT);
    s->progress.racing = !stays || reads == UNLEARNED_OWN;
    s->progress.suspect = reads == UNLEARNED_OWN || p->mark;
}

SHARED_INLINE bool goes_to_broker(const struct hook_scratch *s)
{
    return settings.brokered && kind_is_network(s->event.write.channel.kind) &&
           !(s->event.flags & (EVENT_PEER_WATCHED | EVENT_OUTPUT));
}

SHARED_INLINE int send_chunks(struct hook_scratch *s, struct tracked_process *p,
                              struct tracked_stream *stream, enum stream_kind kind)
{
    if (!s)
        return 0;
    s->progress = (struct write_progress){};
    if (!p || !stream || goes_to_broker(s))
        return 0;
    find_race(s, p);
    s->progress.leaves = leaves_sandbox(s, p);
    s->progress.match_key = choose_match_key(s, p);

    struct loop_context loop = {.s = s, .p = p, .stream = stream};
    __builtin_memcpy((u64 *)s->data, stream->context, EVENT_CONTEXT_MAX);
    bpf_loop(LOOP_MAX, kind == OF_CHANNEL ? send_channel_chunk : send_plaintext_chunk, &loop, 0);
    __builtin_memcpy(stream->context, (u64 *)s->data, EVENT_CONTEXT_MAX);
    if (!(s->event.flags & EVENT_UNCOPIED))
        return 0;
    s->event.data_size = s->event.write.context = 0;
    s->progress.reported |=
        kind == OF_CHANNEL ? emit_holding(s, p, PRIORITY_MATCH) : emit(s, p, PRIORITY_MATCH);
    return 0;
}

__noinline int send_stream(struct hook_scratch *s, struct tracked_process *p,
                           struct tracked_stream *stream)
{
    return send_chunks(s, p, stream, OF_CHANNEL);
}

__noinline int send_plaintext_stream(struct hook_scratch *s, struct tracked_process *p,
                                     struct tracked_stream *stream)
{
    return send_chunks(s, p, stream, OF_PLAINTEXT);
}

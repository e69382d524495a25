/* Takes the bytes of one write through the scan, a chunk at a time, and sends those that matter. */
#include "enforce/enforce.h"
#include "lib/channel.h"

const u64 empty_stream[sizeof(struct stream) / 8] = {};

/* A retry is copied this far, for user space to see that it is one. */
#define RETRY_COPY (128 << 10)

SHARED_INLINE void report_chunk(const struct loop *loop, enum priority priority)
{
    struct work *w = loop->w;
    w->event.data_size = EVENT_CONTEXT_MAX + w->len;
    w->event.write.context = EVENT_CONTEXT_MAX;
    add_channel_name(w);

    /* A hold loses a datagram, so there it needs a reason. */
    bool stream = w->event.write.channel.kind == CHANNEL_TCP;
    bool telling = stream && (priority != PRIORITY_RACE || w->event.write.session);
    w->event.write.hold = 0;
    if (settings.enforced_cgroup && (telling || w->matched || w->suspect))
        hold_socket(w, w->matched || w->event.write.session);
    if (!emit(w, loop->p, priority)) {
        /* Bytes in which the scan found nothing may go. They only count as unread. */
        if (priority == PRIORITY_COPY)
            w->event.flags |= EVENT_UNCOPIED;
        else if (w->event.flags & EVENT_PLAINTEXT)
            loop->stream->unjudged = true;
        else if (settings.enforced_cgroup)
            deny_unjudged(w, loop->p);
        return;
    }
    w->reported = true;
    /* It may have been a secret. If it was not, user space takes the mark back. */
    if (w->matched || w->racing)
        mark_channel(w, w->event.time);
}

/* Under enforcement, a copy for a race that finds no room costs its sender the connection. */
SHARED_INLINE enum priority race_priority(const struct work *w)
{
    if (settings.enforced_cgroup && is_network(&w->event.write.channel))
        return PRIORITY_NORMAL;
    return w->leaves ? PRIORITY_COPY : PRIORITY_RACE;
}

SHARED_INLINE bool is_copied(const struct work *w, const struct stream *stream)
{
    bool retried = is_network(&w->event.write.channel) || w->event.flags & EVENT_PLAINTEXT;
    retried &= stream->offset + w->len <= stream->copied_until;
    return w->leaves && (!retried || w->event.write.length <= RETRY_COPY);
}

static long send_chunk(u32 index __attribute__((unused)), struct loop *loop)
{
    struct work *w = loop->w;
    struct stream *stream = loop->stream;
    if (!cursor_read(w, EVENT_CONTEXT_MAX))
        return LOOP_DONE;

    w->event.write.offset = stream->offset;
    bool wanted = protocol_wants(w, stream);
    if (w->event.write.channel.kind == CHANNEL_TCP)
        follow_tls(w, loop->p, stream);

    bool ciphertext = w->event.flags & EVENT_PLAINTEXT
                          ? false
                          : stream->protocol == STREAM_TLS || stream->socket.session;
    bool copied = !ciphertext && is_copied(w, stream);
    if ((copied || (w->racing && !w->leaves)) && is_flooding(loop->p))
        wait_for_room(w, loop->p, copied ? PRIORITY_COPY : PRIORITY_RACE);
    if (scan_chunk(w))
        report_chunk(loop, PRIORITY_MATCH);
    else if (wanted)
        report_chunk(loop, PRIORITY_NORMAL);
    else if (w->racing && !(ciphertext && stream->socket.session))
        report_chunk(loop, race_priority(w));
    else if (copied)
        report_chunk(loop, PRIORITY_COPY);

    /*
     * The end of this chunk is the next one's context. The copy runs forwards, so it may overlap.
     */
    stream->offset += w->len;
    if (stream->offset > stream->copied_until)
        stream->copied_until = stream->offset;
    bpf_probe_read_kernel(w->data, EVENT_CONTEXT_MAX, w->data + at_most(w->len, CHUNK));
    return w->cursor.done < w->cursor.limit ? LOOP_ON : LOOP_DONE;
}

/*
 * While a secret may be unlearned, what leaves is copied to be matched later. What stays inside is
 * copied only for the process that is owed the lesson, or every build would be copied whole.
 */
SHARED_INLINE bool must_copy(struct work *w, struct process *p)
{
    const struct channel *channel = &w->event.write.channel;
    bool stays = is_local(channel) && !is_network(channel) && !(w->event.flags & EVENT_OUTPUT);
    bool own = find_race(w, p);
    return stays ? own : w->racing;
}

/* A monitor reads a server's responses only if the server could have a known secret in them. */
SHARED_INLINE bool leaves_sandbox(const struct work *w, const struct process *p)
{
    const struct channel *channel = &w->event.write.channel;
    if (w->event.flags & (EVENT_PLAINTEXT | EVENT_OUTPUT) || channel->kind == CHANNEL_OUTPUT)
        return true;
    bool has_own_peer =
        w->event.flags & EVENT_PEER_WATCHED &&
        (settings.scope == WATCH_CHILDREN || channel->peer_cgroup == bpf_get_current_cgroup_id());
    if (!is_socket(channel) || has_own_peer)
        return false;
    return !(w->event.flags & EVENT_ACCEPTED) || settings.scope == WATCH_CHILDREN || p->mark ||
           p->inputs_watched;
}

/* A flood of one secret through a pipe says no more than its first bytes, about once a second. */
SHARED_INLINE u64 choose_match_key(const struct work *w, const struct process *p)
{
    if (w->leaves || is_network(&w->event.write.channel) || !is_flooding(p))
        return 0;
    u64 second = bpf_ktime_get_boot_ns() / NSEC_PER_SEC;
    return mix(mix(p->serial, channel_hash(&w->event.write.channel.id)), second) | 1;
}

/* Scans what is under the cursor as the next bytes of a stream. Sets w->reported if it sent any. */
__noinline int send_stream(struct work *w, struct process *p, struct stream *stream)
{
    if (!w || !p || !stream)
        return 0;
    struct loop loop = {.w = w, .p = p, .stream = stream};
    w->racing = must_copy(w, p);
    w->leaves = leaves_sandbox(w, p);
    w->wait_until = 0;
    w->match_key = choose_match_key(w, p);
    __builtin_memcpy((u64 *)w->data, stream->context, EVENT_CONTEXT_MAX);
    bpf_loop(LOOP_MAX, send_chunk, &loop, 0);
    __builtin_memcpy(stream->context, (u64 *)w->data, EVENT_CONTEXT_MAX);
    if (w->event.flags & EVENT_UNCOPIED)
        w->reported |= emit_holding(w, p, PRIORITY_MATCH);
    return 0;
}

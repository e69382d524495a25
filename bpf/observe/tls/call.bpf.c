/*
 * Plaintext that is handed to a library's write function, such as SSL_write().
 *
 * Not every library tells which descriptor a session uses. A new session whose hello cannot be
 * found is tied to the next socket that the same thread or goroutine writes a fitting record to.
 */
#include "observe/tls/session.h"

#define PARKED_OF_A_LENGTH 16
#define HEAD_DIGESTED 4096
#define SECOND_DIGESTED 256
#define DIGEST_BLOCK 64

/* A goroutine can move to another thread between the call and the write to the socket. */
SHARED_INLINE u64 caller_key(const struct tracked_process *p, bool go, u64 goroutine)
{
    return mix(p->serial, go ? goroutine : current_thread());
}

__noinline bool is_within_call(struct hook_scratch *s, struct tracked_stream *stream)
{
    if (!s || !stream)
        return false;
    const struct tls_offer *offer = &stream->session.offer;
    return offer->thread == current_thread() && s->op.stack_pointer < offer->stack &&
           stacked_return_address(offer->stack) == offer->return_address;
}

static long digest_block(u32 index, struct loop_context *loop)
{
    const u64 *words =
        (const u64 *)(loop->s->data + at_most(index, HEAD_DIGESTED / DIGEST_BLOCK) * DIGEST_BLOCK);
    u64 *digest = SCRATCH_LOCAL(loop->s, u64), sum = *digest;
    for (u32 i = 0; i < DIGEST_BLOCK / sizeof(*words); i++)
        sum = mix(sum, words[i]);
    *digest = sum;
    return LOOP_ON;
}

/* The result is 0 only if the bytes are not paged in. */
__noinline u64 digest_plaintext(struct hook_scratch *s, u64 bytes, u64 len)
{
    if (!s)
        return 0;
    struct loop_context loop = {.s = s};
    u64 *digest = SCRATCH_LOCAL(s, u64);
    len = at_most(len, HEAD_DIGESTED);
    __builtin_memset((u64 *)s->data + at_most(len / 8, HEAD_DIGESTED / 8), 0, DIGEST_BLOCK);
    if (bpf_probe_read_user(s->data, len, (const void *)bytes))
        return 0;
    *digest = 0;
    bpf_loop((len + DIGEST_BLOCK - 1) / DIGEST_BLOCK, digest_block, &loop, 0);
    return *digest | 1;
}

/* Bytes that could not be read when the digest was made are assumed to be the same. */
SHARED_INLINE bool cursor_starts_with(struct hook_scratch *s, u64 digest, u64 len)
{
    return s->cursor.left >= len && (!digest || digest_plaintext(s, s->cursor.base, len) == digest);
}

/*
 * How much of the last offer the library took, told from what the socket saw and from the new
 * offer, which is under the cursor. A library takes nothing while its handshake is unfinished or
 * its socket is full, and one that makes partial writes takes a single record.
 */
SHARED_INLINE u64 bytes_taken(struct hook_scratch *s, const struct tls_session *session)
{
    const struct tls_offer *last = &session->offer;
    u64 length = s->cursor.left;
    if ((!session->flushed || !session->has_sent) && length >= last->length &&
        cursor_starts_with(s, last->head, min(last->length, HEAD_DIGESTED)))
        return 0;
    if (last->carried >= last->length)
        return last->length;

    bool several_records = last->length > TLS_PLAINTEXT_MAX;
    if (s->cursor.base + length == last->end && length < last->length &&
        (last->direct || several_records))
        return last->length - length;
    /* The program may have moved the rest, or added to it. */
    u64 rest = last->length - TLS_PLAINTEXT_MAX;
    if (several_records && (last->direct || length == rest) &&
        cursor_starts_with(s, last->second, min(rest, SECOND_DIGESTED)))
        return TLS_PLAINTEXT_MAX;
    return last->length;
}

SHARED_INLINE void note_call(struct tls_session *session, const struct operation *op)
{
    session->offer.thread = current_thread();
    session->offer.stack = op->stack_pointer;
    session->offer.return_address = stacked_return_address(session->offer.stack);
}

/* Remembers the offer under the cursor. Returns how many of its bytes were offered before. */
__noinline u64 note_offer(struct hook_scratch *s, struct tracked_stream *stream)
{
    if (!s || !stream)
        return 0;
    struct tls_session *session = &stream->session;
    struct tls_offer *offer = &session->offer;
    u64 bytes = s->cursor.base, length = s->cursor.left;
    u64 taken = offer->length ? bytes_taken(s, session) : 0;
    u64 repeated = offer->length - taken;

    if (taken)
        offer->carried = 0;
    offer->end = bytes + length;
    offer->length = length;
    offer->direct = false;
    session->flushed = true;
    offer->head = offer->second = digest_plaintext(s, bytes, length);
    if (length > TLS_PLAINTEXT_MAX)
        offer->second = digest_plaintext(s, bytes + TLS_PLAINTEXT_MAX,
                                         min(length - TLS_PLAINTEXT_MAX, SECOND_DIGESTED));
    note_call(session, &s->op);
    return repeated;
}

/*
 * Node can encrypt for one connection and then turn to another before it writes. So the caller's
 * last plaintext, if it is another session's, is kept by its length for a record that fits it.
 */
__noinline int park_plaintext(u64 caller, u64 session)
{
    const struct last_plaintext *last = bpf_map_lookup_elem(&last_plaintexts, &caller);
    if (!last || last->session == session)
        return 0;
    for (u64 turn = 0; turn < PARKED_OF_A_LENGTH; turn++) {
        u64 key = mix(mix(caller, min(last->length, TLS_PLAINTEXT_MAX)), turn);
        const struct last_plaintext *old = bpf_map_lookup_elem(&parked_plaintexts, &key);
        if (!old || tls_parking_expired(old->time, last->time))
            return bpf_map_update_elem(&parked_plaintexts, &key, last, BPF_ANY) != 0;
    }
    return 0;
}

/* The session, if it has neither a socket nor a hello, and is the known one where there is one. */
SHARED_INLINE const struct tracked_stream *find_unclaimed(const struct tracked_process *p,
                                                          u64 session, u64 known)
{
    const struct tracked_stream *stream =
        known && session != known ? NULL : find_session(p, session);
    return stream && !stream->session.socket && !stream->session.hello ? stream : NULL;
}

__noinline u64 claim_parked(struct hook_scratch *s, struct tracked_process *p, u64 length,
                            u64 known)
{
    if (!s || !p || !p->tls.uses_tls)
        return 0;
    u64 of_length = mix(caller_key(p, p->tls.uses_go_tls, s->op.goroutine), length);
    for (u64 turn = 0; turn < PARKED_OF_A_LENGTH; turn++) {
        u64 key = mix(of_length, turn);
        const struct last_plaintext *parked = bpf_map_lookup_elem(&parked_plaintexts, &key);
        if (!parked || tls_parking_expired(parked->time, bpf_ktime_get_boot_ns()) ||
            !find_unclaimed(p, parked->session, known))
            continue;
        u64 session = parked->session;
        bpf_map_delete_elem(&parked_plaintexts, &key);
        return session;
    }
    return 0;
}

__noinline u64 claim_last_call(struct hook_scratch *s, struct tracked_process *p, u64 record_size,
                               u64 known, bool exact)
{
    if (!s || !p || !p->tls.uses_tls)
        return 0;
    u64 caller = caller_key(p, p->tls.uses_go_tls, s->op.goroutine);
    const struct last_plaintext *last = bpf_map_lookup_elem(&last_plaintexts, &caller);
    const struct tracked_stream *stream = last ? find_unclaimed(p, last->session, known) : NULL;
    if (!stream)
        return 0;
    if (exact || stream->session.ended
            ? !tls_record_fits_plaintext(record_size, min(last->length, TLS_PLAINTEXT_MAX))
            : !tls_write_may_carry(s->event.write.length, last->length))
        return 0;
    u64 session = last->session;
    bpf_map_delete_elem(&last_plaintexts, &caller);
    return session;
}

__noinline u64 find_last_call(struct tracked_process *p)
{
    if (!p)
        return 0;
    u64 caller = caller_key(p, false, 0);
    const struct last_plaintext *last = bpf_map_lookup_elem(&last_plaintexts, &caller);
    return last ? last->session : 0;
}

/*
 * Not every library's function for ending a session can be found, so a closed socket ends it too.
 */
SHARED_INLINE bool is_over(const struct tls_session *session)
{
    return session->ended ||
           (session->socket && inode_number(file_of(session->fd)) != session->socket);
}

/* Returns false if there is nothing to send. Otherwise the plaintext is under the cursor. */
__noinline bool begin_call(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !p)
        return false;
    const struct operation *op = &s->op;
    bool go = op->flags & OP_FROM_GO;
    struct last_plaintext call = {
        .time = bpf_ktime_get_boot_ns(), .session = op->session, .length = op->buffers.count};
    struct tracked_stream *stream = find_session(p, call.session);
    if ((s64)call.length <= 0) {
        /* GnuTLS lets a call with no bytes finish the one before. */
        if (stream && !go)
            note_call(&stream->session, op);
        return false;
    }
    if (!stream || is_over(&stream->session))
        stream = new_session(p, call.session);
    if (!stream)
        return false;

    cursor_point_at(s, op->buffers.address, call.length);
    p->tls.uses_tls = true;
    p->tls.uses_go_tls |= go;
    if (!stream->session.socket) {
        u64 caller = caller_key(p, go, op->goroutine);
        call.length = stream->session.first_length = stream->session.first_length ?: call.length;
        park_plaintext(caller, call.session);
        bpf_map_update_elem(&last_plaintexts, &caller, &call, BPF_ANY);
    }
    return true;
}

__noinline int observe_tls_write(struct hook_scratch *s, struct tracked_process *p)
{
    struct tracked_stream *stream =
        s && p && begin_call(s, p) ? find_session(p, s->op.session) : NULL;
    if (!stream)
        return 0;
    /* Go's function returns only when it has taken everything, so it never repeats an offer. */
    u64 repeated = 0;
    if (!(s->op.flags & OP_FROM_GO)) {
        find_hello(s, p, s->op.session);
        repeated = note_offer(s, stream);
    }

    /*
     * A non-blocking writer offers the same megabytes many times, and one record leaves each time.
     */
    bool shortened = repeated >= s->cursor.left && s->cursor.left > TLS_PLAINTEXT_MAX;
    if (shortened)
        s->cursor.limit = TLS_PLAINTEXT_MAX;
    if (repeated)
        __builtin_memset(stream->context, 0, EVENT_CONTEXT_MAX);
    send_plaintext(s, p, stream, stream->offset - repeated);
    if (shortened)
        bpf_probe_read_user(stream->context, EVENT_CONTEXT_MAX,
                            (const void *)(stream->session.offer.end - EVENT_CONTEXT_MAX));
    return 0;
}

__noinline int observe_tls_free(struct hook_scratch *s, struct tracked_process *p)
{
    struct tracked_stream *stream = s && p ? find_session(p, s->op.session) : NULL;
    if (stream)
        stream->session.ended = true;
    return 0;
}

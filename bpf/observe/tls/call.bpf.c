/*
 * Plaintext that is handed to a library's write function, such as SSL_write().
 *
 * Not every library tells which descriptor a session uses. A new session whose hello cannot be
 * found is tied to the next socket that the same thread or goroutine writes a fitting record to.
 */
#include "hooks/arch.h"
#include "observe/tls/session.h"

#define PARKED_OF_A_LENGTH 16
#define HEAD_DIGESTED 4096
#define SECOND_DIGESTED 256

SHARED_INLINE u64 caller_key(const struct process *p, bool go, u64 goroutine)
{
    return mix(p->serial, go ? goroutine : current_thread());
}

SHARED_INLINE const struct pt_regs *user_registers(void)
{
    return (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* Whether this thread has yet to return from the session's last call. */
__noinline int is_within_call(struct stream *stream)
{
    if (!stream)
        return false;
    const struct tls_offer *offer = &stream->session.offer;
    return offer->thread == current_thread() && STACK_POINTER(user_registers()) < offer->stack &&
           stacked_return_address(offer->stack) == offer->return_address;
}

static long digest_word(u32 index, struct loop *loop)
{
    const u64 *words = (const u64 *)loop->w->data;
    loop->w->digest = mix(loop->w->digest, words[at_most(index, HEAD_DIGESTED / 8)]);
    return LOOP_ON;
}

/* Sets w->digest, which is 0 if the bytes are not paged in. */
__noinline int digest_plaintext(struct work *w, u64 bytes, u64 len)
{
    if (!w)
        return 0;
    struct loop loop = {.w = w};
    len = at_most(len, HEAD_DIGESTED);
    w->digest = 0;
    ((u64 *)w->data)[at_most(len / 8, HEAD_DIGESTED / 8)] = 0;
    if (bpf_probe_read_user(w->data, len, (const void *)bytes))
        return 0;
    bpf_loop((len + 7) / 8, digest_word, &loop, 0);
    w->digest |= 1;
    return 0;
}

SHARED_INLINE bool cursor_starts_with(struct work *w, u64 digest, u64 len)
{
    if (w->cursor.left < len)
        return false;
    digest_plaintext(w, w->cursor.base, len);
    return w->digest == digest || !digest;
}

/*
 * How much of the last offer the library took, told from what the socket saw and from the new
 * offer, which is under the cursor. A library takes nothing while its handshake is unfinished or
 * its socket is full, and one that makes partial writes takes a single record.
 */
SHARED_INLINE u64 bytes_taken(struct work *w, const struct tls_session *session)
{
    const struct tls_offer *last = &session->offer;
    u64 length = w->cursor.left;
    if ((!session->flushed || !session->has_sent) && length >= last->length &&
        cursor_starts_with(w, last->head, min(last->length, HEAD_DIGESTED)))
        return 0;
    if (last->carried >= last->length)
        return last->length;

    bool several_records = last->length > TLS_PLAINTEXT_MAX;
    if (w->cursor.base + length == last->end && length < last->length &&
        (last->direct || several_records))
        return last->length - length;
    /* The program may have moved the rest, or added to it. */
    u64 rest = last->length - TLS_PLAINTEXT_MAX;
    if (several_records && (last->direct || length == rest) &&
        cursor_starts_with(w, last->second, min(rest, SECOND_DIGESTED)))
        return TLS_PLAINTEXT_MAX;
    return last->length;
}

SHARED_INLINE void note_call(struct tls_session *session)
{
    session->offer.thread = current_thread();
    session->offer.stack = STACK_POINTER(user_registers());
    session->offer.return_address = stacked_return_address(session->offer.stack);
}

/* Remembers the offer under the cursor. Leaves in w->position how much of it was offered before. */
__noinline int note_offer(struct work *w, struct stream *stream)
{
    if (!w || !stream)
        return 0;
    struct tls_session *session = &stream->session;
    struct tls_offer *offer = &session->offer;
    u64 bytes = w->cursor.base, length = w->cursor.left;
    u64 taken = offer->length ? bytes_taken(w, session) : 0;
    w->position = offer->length - taken;

    if (taken)
        offer->carried = 0;
    offer->end = bytes + length;
    offer->length = length;
    offer->direct = false;
    session->flushed = true;
    digest_plaintext(w, bytes, length);
    offer->head = w->digest;
    if (length > TLS_PLAINTEXT_MAX)
        digest_plaintext(w, bytes + TLS_PLAINTEXT_MAX,
                         min(length - TLS_PLAINTEXT_MAX, SECOND_DIGESTED));
    offer->second = w->digest;
    note_call(session);
    return 0;
}

/* Node holds a record back while an earlier write to its socket is under way. */
__noinline int park_plaintext(u64 caller, u64 session)
{
    const struct last_plaintext *last = bpf_map_lookup_elem(&last_plaintexts, &caller);
    if (!last || last->session == session)
        return 0;
    for (u64 turn = 0; turn < PARKED_OF_A_LENGTH; turn++) {
        u64 key = mix(mix(caller, min(last->length, TLS_PLAINTEXT_MAX)), turn);
        const struct last_plaintext *old = bpf_map_lookup_elem(&parked_plaintexts, &key);
        if (!old || old->time + TLS_PARKED_FOR < last->time)
            return bpf_map_update_elem(&parked_plaintexts, &key, last, BPF_ANY) != 0;
    }
    return 0;
}

/* A socket that has had a session, the known one, can claim no other. */
SHARED_INLINE const struct stream *find_unclaimed(const struct process *p, u64 session, u64 known)
{
    const struct stream *stream = known && session != known ? NULL : find_session(p, session);
    return stream && !stream->session.socket && !stream->session.hello ? stream : NULL;
}

SHARED_INLINE bool unpark_plaintext(struct work *w, const struct process *p, u64 of_length,
                                    u64 known)
{
    for (u64 turn = 0; turn < PARKED_OF_A_LENGTH; turn++) {
        u64 key = mix(of_length, turn);
        const struct last_plaintext *parked = bpf_map_lookup_elem(&parked_plaintexts, &key);
        if (!parked || parked->time + TLS_PARKED_FOR < bpf_ktime_get_boot_ns() ||
            !find_unclaimed(p, parked->session, known))
            continue;
        w->session = parked->session;
        bpf_map_delete_elem(&parked_plaintexts, &key);
        return true;
    }
    return false;
}

SHARED_INLINE bool fits_exactly(const struct last_plaintext *last, u64 size)
{
    u64 overhead = size - min(last->length, TLS_PLAINTEXT_MAX);
    return overhead == TLS13_OVERHEAD || overhead == TLS12_OVERHEAD;
}

/*
 * Finds the session, not yet tied to a socket, that a record of this size belongs to. A record that
 * may be part of a handshake must have just the right size, and so must one of a session that
 * ended.
 */
__noinline int claim_call(struct work *w, struct process *p, u64 size, u64 known, u32 exact)
{
    if (!w || !p || !p->tls.uses_tls)
        return false;
    u64 caller = caller_key(p, p->tls.uses_go_tls, w->goroutine);
    if (unpark_plaintext(w, p, mix(caller, size - TLS13_OVERHEAD), known) ||
        unpark_plaintext(w, p, mix(caller, size - TLS12_OVERHEAD), known))
        return true;

    const struct last_plaintext *last = bpf_map_lookup_elem(&last_plaintexts, &caller);
    const struct stream *stream = last ? find_unclaimed(p, last->session, known) : NULL;
    if (!stream || (exact || stream->session.ended
                        ? !fits_exactly(last, size)
                        : w->event.write.length < min(last->length, TLS_SMALLEST_FULL_RECORD)))
        return false;
    w->session = last->session;
    bpf_map_delete_elem(&last_plaintexts, &caller);
    return true;
}

/* Leaves in w->session the session without a socket that this thread wrote to last. */
__noinline int find_last_call(struct work *w, struct process *p)
{
    if (!w || !p)
        return false;
    u64 caller = caller_key(p, false, 0);
    const struct last_plaintext *last = bpf_map_lookup_elem(&last_plaintexts, &caller);
    w->session = last ? last->session : 0;
    return last != NULL;
}

/* Not every library's function for ending a session can be found, but its socket is closed too. */
SHARED_INLINE bool is_over(const struct tls_session *session)
{
    return session->ended ||
           (session->socket && inode_number(file_of(session->fd)) != session->socket);
}

/* Returns false if there is nothing to send. Otherwise the plaintext is under the cursor. */
__noinline int begin_call(struct work *w, struct process *p, u32 go)
{
    if (!w || !p)
        return false;
    const u64 *args = probed_call(w)->args;
    struct last_plaintext call = {
        .time = bpf_ktime_get_boot_ns(), .session = args[0], .length = args[2]};
    struct stream *stream = find_session(p, call.session);
    if ((s64)call.length <= 0) {
        /* GnuTLS lets a call with no bytes finish the one before. */
        if (stream && !go)
            note_call(&stream->session);
        return false;
    }
    if (!stream || is_over(&stream->session))
        stream = new_session(p, call.session);
    if (!stream)
        return false;

    w->cursor = (struct cursor){.base = args[1], .left = call.length, .limit = call.length};
    p->tls.uses_tls = true;
    p->tls.uses_go_tls |= go;
    if (!stream->session.socket) {
        u64 caller = caller_key(p, go, w->goroutine);
        call.length = stream->session.first_length = stream->session.first_length ?: call.length;
        park_plaintext(caller, call.session);
        bpf_map_update_elem(&last_plaintexts, &caller, &call, BPF_ANY);
    }
    return true;
}

/* The arguments are the session, the bytes and their length. */
__noinline int on_plaintext_call(struct work *w, struct process *p, u32 go)
{
    if (!w || !p || !begin_call(w, p, go))
        return 0;
    struct stream *stream = find_session(p, probed_call(w)->args[0]);
    if (!stream)
        return 0;
    /* Go's function returns only when it has taken everything. */
    w->position = 0;
    if (!go) {
        find_hello(w, p, probed_call(w)->args[0]);
        note_offer(w, stream);
    }

    /* A non-blocking writer offers the same megabytes over and over, and one record leaves. */
    u64 repeated = w->position;
    bool shortened = repeated >= w->cursor.left && w->cursor.left > TLS_PLAINTEXT_MAX;
    if (shortened)
        w->cursor.limit = TLS_PLAINTEXT_MAX;
    if (repeated)
        __builtin_memset(stream->context, 0, EVENT_CONTEXT_MAX);
    send_plaintext(w, p, stream, stream->offset - repeated);
    if (shortened)
        bpf_probe_read_user(stream->context, EVENT_CONTEXT_MAX,
                            (const void *)(stream->session.offer.end - EVENT_CONTEXT_MAX));
    return 0;
}

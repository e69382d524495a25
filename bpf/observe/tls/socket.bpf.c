/* The TLS records that are written to a socket: whose plaintext they carry, or that nobody saw it.
 */
#include "enforce/enforce.h"
#include "observe/tls/session.h"

/* How many sessions one chunk may pass through. A key update starts a new one. */
#define SESSIONS_IN_A_CHUNK 4

SHARED_INLINE struct stream *tied_session(const struct work *w, const struct process *p,
                                          const struct stream *stream)
{
    struct stream *plaintext = find_session(p, stream->socket.session);
    return plaintext && plaintext->session.socket == inode_number((const void *)w->file) ? plaintext
                                                                                         : NULL;
}

/* Ties the session in w->session to the socket. User space hears of it even if nothing waits. */
SHARED_INLINE struct stream *tie_session(struct work *w, const struct process *p,
                                         struct stream *stream)
{
    struct stream *plaintext = find_session(p, w->session);
    if (!plaintext)
        return NULL;
    forget_hello(stream->socket.hello);
    stream->socket.session = w->session;
    plaintext->session.socket = inode_number((const void *)w->file);
    plaintext->session.fd = w->args[0];
    plaintext->session.waiting = true;
    return plaintext;
}

SHARED_INLINE void count_record(struct tls_session *session, enum tls_content content, u64 size)
{
    if (content == TLS_CONTENT_FINISHED) {
        session->has_sent = false;
        session->offer.carried = 0;
    } else if (content == TLS_CONTENT_DATA && size > TLS_TAG) {
        session->has_sent = true;
        session->offer.carried += min(size - TLS_TAG, TLS_PLAINTEXT_MAX);
    }
}

SHARED_INLINE bool has_header_byte(const struct work *w, const struct stream *stream)
{
    const struct tls_records *records = &stream->socket.records;
    return records->following && records->next - stream->offset < w->len;
}

/* Stops at the end of the chunk, and when the socket gets a new session. */
static long take_header_byte(u32 index __attribute__((unused)), struct loop *loop)
{
    struct work *w = loop->w;
    struct stream *stream = loop->stream;
    struct tls_records *records = &stream->socket.records;
    if (!has_header_byte(w, stream))
        return LOOP_DONE;
    u64 at = records->next - stream->offset;
    enum tls_content content = tls_records_take(records, chunk_of(w)[at_most(at, CHUNK - 1)]);
    if (content == TLS_CONTENT_NONE)
        return LOOP_ON;

    u64 size = tls_record_size(records);
    struct stream *plaintext = tied_session(w, loop->p, stream);
    bool claimed = content != TLS_CONTENT_FINISHED && (!plaintext || plaintext->session.ended) &&
                   (claim_hello(w, loop->p, stream) || claim_sealed(w, loop->p, size, at + 1) ||
                    claim_call(w, loop->p, size, stream->socket.session, records->until_finished));
    if (claimed)
        plaintext = tie_session(w, loop->p, stream);
    if (plaintext)
        count_record(&plaintext->session, content, size);
    else if (content == TLS_CONTENT_DATA && !stream->socket.session)
        tls_records_count_unread(records);
    return claimed ? LOOP_DONE : LOOP_ON;
}

/* Names the socket's session in the event, if user space has plaintext that waits for it. */
__noinline int name_session(struct work *w, struct process *p, struct stream *stream)
{
    struct stream *plaintext = w && p && stream ? tied_session(w, p, stream) : NULL;
    if (!plaintext)
        return 0;
    struct tls_session *session = &plaintext->session;
    /* The plaintext may have held a secret, and user space will never see it. */
    if (settings.enforced_cgroup && plaintext->unjudged) {
        hold_socket(w, true);
        deny_unjudged(w, p);
    }
    if (!session->waiting)
        return 0;
    session->waiting = false;
    w->event.write.session = session->id;
    w->reported = false;
    /* An event names one session, and the next key's records may follow in this write. */
    if (session->ended) {
        w->reported = emit_holding(w, p, PRIORITY_MATCH);
        w->event.write.session = 0;
    }
    return 0;
}

/*
 * Looks at a chunk of a write to a TCP socket. Gives the event a session if user space needs to
 * know that this is its socket, or EVENT_OPAQUE if a client's plaintext was not seen. Leaves the
 * session in w->session if its library is making this write, whose result then matters to it.
 */
__noinline int follow_tls(struct work *w, struct process *p, struct stream *stream)
{
    if (!w || !p || !stream)
        return 0;
    struct tls_records *records = &stream->socket.records;
    if (w->cursor.done == w->len) {
        tls_records_begin(records, chunk_of(w), w->len, stream->offset);
        /* A program may hand over plaintext first, and that starts the handshake. */
        if (note_hello(w, p, stream) && find_last_call(w, p))
            find_hello(w, p, w->session);
    }

    struct loop loop = {.w = w, .p = p, .stream = stream};
    name_session(w, p, stream);
    for (int i = 0; i < SESSIONS_IN_A_CHUNK && has_header_byte(w, stream); i++) {
        bpf_loop(CHUNK, take_header_byte, &loop, 0);
        name_session(w, p, stream);
    }
    if (!(w->event.flags & EVENT_ACCEPTED) && !stream->socket.session &&
        tls_records_turn_opaque(records)) {
        w->event.flags |= EVENT_OPAQUE;
        w->reported = false;
    }

    struct stream *plaintext = tied_session(w, p, stream);
    w->session = 0;
    if (!plaintext)
        return 0;
    if (is_within_call(plaintext)) {
        plaintext->session.offer.direct = true;
        w->session = stream->socket.session;
    } else {
        /* The program keeps what the socket had no room for, as Bun does. The call succeeded. */
        plaintext->session.flushed = true;
    }
    return 0;
}

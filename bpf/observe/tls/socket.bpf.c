/* Follows the TLS records that are written to a socket, and finds whose plaintext they carry. */
#include "enforce/hold.h"
#include "observe/tls/session.h"

/* How many sessions one chunk may pass through. A key update starts a new one. */
#define SESSIONS_IN_A_CHUNK 4

/* The stream of the session that is tied to this socket, or NULL. */
SHARED_INLINE struct tracked_stream *tied_session(const struct hook_scratch *s,
                                                  const struct tracked_process *p,
                                                  const struct tracked_stream *stream)
{
    struct tracked_stream *plaintext = find_session(p, stream->socket.session);
    return plaintext && plaintext->session.socket == inode_number(s->subject.file) ? plaintext
                                                                                   : NULL;
}

/* Ties a session to the socket. User space is told of it even if it has no plaintext waiting. */
SHARED_INLINE struct tracked_stream *tie_session(struct hook_scratch *s,
                                                 const struct tracked_process *p,
                                                 struct tracked_stream *stream, u64 session)
{
    struct tracked_stream *plaintext = find_session(p, session);
    if (!plaintext)
        return NULL;
    forget_hello(stream->socket.hello);
    stream->socket.session = session;
    plaintext->session.socket = inode_number(s->subject.file);
    plaintext->session.fd = s->op.target.fd;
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

SHARED_INLINE bool has_header_byte(const struct hook_scratch *s,
                                   const struct tracked_stream *stream)
{
    return tls_records_need_byte(&stream->socket.records, stream->offset, s->cursor.chunk_len);
}

/* For the record whose header has just been read. Its body starts so far into the chunk. */
SHARED_INLINE u64 claim_session(struct hook_scratch *s, struct tracked_process *p,
                                struct tracked_stream *stream, u64 body)
{
    const struct tls_records *records = &stream->socket.records;
    u64 size = tls_record_size(records), known = stream->socket.session;
    u64 session = claim_hello(p, stream);
    if (!session)
        session = claim_sealed(s, p, size, body);
    if (!session)
        session = claim_parked(s, p, size - TLS13_OVERHEAD, known);
    if (!session)
        session = claim_parked(s, p, size - TLS12_OVERHEAD, known);
    /* Until the handshake has finished, a record of another size may be a part of it. */
    return session ?: claim_last_call(s, p, size, known, records->until_finished);
}

/* Stops at the end of the chunk, and when the socket gets a new session. */
static long take_header_byte(u32 index _unused_, struct loop_context *loop)
{
    struct hook_scratch *s = loop->s;
    struct tracked_stream *stream = loop->stream;
    struct tls_records *records = &stream->socket.records;
    if (!has_header_byte(s, stream))
        return LOOP_DONE;
    u64 at = records->next - stream->offset;
    enum tls_content content = tls_records_take(records, chunk_of(s)[at_most(at, CHUNK - 1)]);
    if (content == TLS_CONTENT_NONE)
        return LOOP_ON;

    u64 size = tls_record_size(records);
    struct tracked_stream *plaintext = tied_session(s, loop->p, stream);
    u64 claimed = 0;
    if (content != TLS_CONTENT_FINISHED && (!plaintext || plaintext->session.ended))
        claimed = claim_session(s, loop->p, stream, at + 1);
    if (claimed)
        plaintext = tie_session(s, loop->p, stream, claimed);
    if (plaintext)
        count_record(&plaintext->session, content, size);
    else if (content == TLS_CONTENT_DATA && !stream->socket.session)
        tls_records_count_unread(records);
    return claimed ? LOOP_DONE : LOOP_ON;
}

/* Names the socket's session in the event, if user space has plaintext that waits for it. */
__noinline int name_session(struct hook_scratch *s, struct tracked_process *p,
                            struct tracked_stream *stream)
{
    struct tracked_stream *plaintext = s && p && stream ? tied_session(s, p, stream) : NULL;
    if (!plaintext)
        return 0;
    struct tls_session *session = &plaintext->session;
    /*
     * Plaintext that may hold a secret found no room in the queue, so its records must not leave.
     */
    if (settings.enforced_cgroup && plaintext->unjudged) {
        hold_socket(s, true);
        deny_unjudged(s, p);
    }
    if (!session->waiting)
        return 0;
    session->waiting = false;
    s->event.write.session = session->id;
    s->progress.reported = false;
    /* An event names one session, and the next key's records may follow in this write. */
    if (session->ended) {
        s->progress.reported = emit_holding(s, p, PRIORITY_MATCH);
        s->event.write.session = 0;
    }
    return 0;
}

__noinline u64 follow_tls(struct hook_scratch *s, struct tracked_process *p,
                          struct tracked_stream *stream)
{
    if (!s || !p || !stream)
        return 0;
    struct tls_records *records = &stream->socket.records;
    if (is_first_chunk(s)) {
        tls_records_begin(records, chunk_of(s), s->cursor.chunk_len, stream->offset);
        /* A program may give its library plaintext first, and that call then sends the hello. */
        if (note_hello(s, p, stream))
            find_hello(s, p, find_last_call(p));
    }

    struct loop_context loop = {.s = s, .p = p, .stream = stream};
    name_session(s, p, stream);
    for (int i = 0; i < SESSIONS_IN_A_CHUNK && has_header_byte(s, stream); i++) {
        bpf_loop(CHUNK, take_header_byte, &loop, 0);
        name_session(s, p, stream);
    }
    if (!(s->event.flags & EVENT_ACCEPTED) && !stream->socket.session &&
        tls_records_turn_opaque(records)) {
        s->event.flags |= EVENT_OPAQUE;
        s->progress.reported = false;
    }

    struct tracked_stream *plaintext = tied_session(s, p, stream);
    if (!plaintext)
        return 0;
    if (is_within_call(s, plaintext)) {
        plaintext->session.offer.direct = true;
        return stream->socket.session;
    }
    /*
     * The library's call has returned, so the program itself keeps what the socket has no room for,
     * as Bun does. The library has taken all of the plaintext.
     */
    plaintext->session.flushed = true;
    return 0;
}

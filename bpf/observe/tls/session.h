/*
 * What the files that follow TLS offer each other.
 *
 * A session is known by an address: that of the library's object or, where plaintext is seen as it
 * is encrypted, a hash of the key's address. The claim functions look for the session that a record
 * on a socket belongs to. Each returns its address, or 0.
 */
#pragma once

#include "lib/cursor.h"
#include "lib/event.h"
#include "lib/file.h"
#include "lib/streams.h"
#include "lib/task.h"
#include "observe/stream.h"
#include "observe/tls/tls.h"

/* By the hello that the socket has sent. This is the surest way. */
u64 claim_hello(struct tracked_process *p, struct tracked_stream *stream);

/* By the ciphertext of a session's first record. The record's body starts so far into the chunk. */
u64 claim_sealed(struct hook_scratch *s, struct tracked_process *p, u64 record_size, u64 body);

/*
 * By the length of a plaintext that this thread or goroutine has parked. A socket that has had a
 * session, the known one, can claim no other.
 */
u64 claim_parked(struct hook_scratch *s, struct tracked_process *p, u64 length, u64 known);

/* Likewise by its last call. With exact, the record must have just the size of that plaintext's. */
u64 claim_last_call(struct hook_scratch *s, struct tracked_process *p, u64 record_size, u64 known,
                    bool exact);

/* The session without a socket that this thread last gave plaintext to, or 0. */
u64 find_last_call(struct tracked_process *p);

/* Whether this thread has yet to return from the last call of the session that has this stream. */
bool is_within_call(struct hook_scratch *s, struct tracked_stream *stream);

/* Call it with the first chunk of a write. Returns whether that is the socket's hello. */
bool note_hello(struct hook_scratch *s, struct tracked_process *p, struct tracked_stream *stream);

/*
 * Searches a session that has no socket yet for the random bytes of a hello that its process sent.
 */
int find_hello(struct hook_scratch *s, struct tracked_process *p, u64 session);

int forget_hello(u64 hello);

SHARED_INLINE struct tracked_stream *find_session(const struct tracked_process *p, u64 address)
{
    struct channel_id id = session_id(p, address);
    return address ? find_connection(&id) : NULL;
}

/* Replaces any session that had this address. */
SHARED_INLINE struct tracked_stream *new_session(const struct tracked_process *p, u64 address)
{
    struct channel_id id = session_id(p, address);
    remove_connection(&id);
    add_connection(&id, 0);
    struct tracked_stream *stream = find_connection(&id);
    if (stream)
        stream->session.id = mix(address, bpf_ktime_get_boot_ns()) | 1;
    return stream;
}

/* Sends the plaintext under the cursor, whose place in the session's stream is offset. */
SHARED_INLINE void send_plaintext(struct hook_scratch *s, struct tracked_process *p,
                                  struct tracked_stream *stream, u64 offset)
{
    event_begin(s, EVENT_WRITE);
    s->event.flags = EVENT_PLAINTEXT;
    s->event.write.session = stream->session.id;
    s->event.write.length = s->cursor.left;

    stream->offset = offset;
    send_plaintext_stream(s, p, stream);
    stream->offset = offset + s->event.write.length;
    if (s->progress.reported)
        stream->session.waiting = true;
    if (s->cursor.faulted)
        count_loss(LOSS_UNREADABLE);
}

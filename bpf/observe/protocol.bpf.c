/* See protocol.h. */
#include "observe/protocol.h"

#include "channels.h"
#include "lib/cursor.h"

#define HEAD_MAX (16 << 10)
#define WORD(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)
#define PREFACE_HEAD 0x5448202a20495250ULL /* "PRI * HT" */
#define PREFACE_SIZE 24
#define FRAME_HEADER 9
#define FRAME_DATA 0
#define FRAME_HEADERS 1
#define FRAME_CONTINUATION 9
#define SMALL_FRAMES 64 /* bytes of settings and the like, between a head and its body */
#define DNS_HEADER 12

SHARED_INLINE bool starts_request(const u8 *bytes)
{
    switch (*(const u32 *)bytes) {
    case WORD('G', 'E', 'T', ' '):
    case WORD('P', 'O', 'S', 'T'):
    case WORD('P', 'U', 'T', ' '):
    case WORD('H', 'E', 'A', 'D'):
    case WORD('D', 'E', 'L', 'E'):
    case WORD('P', 'A', 'T', 'C'):
    case WORD('O', 'P', 'T', 'I'):
    case WORD('C', 'O', 'N', 'N'):
    case WORD('P', 'R', 'O', 'P'):
        return true;
    default:
        return false;
    }
}

/* A standard query with one question and no answers, to whatever port. */
SHARED_INLINE bool is_dns_query(const u8 *bytes, u64 len)
{
    return len > DNS_HEADER && !(bytes[2] & 0xf8) && *(const u32 *)(bytes + 4) == WORD(0, 1, 0, 0);
}

static long skip_frame(u32 index _unused_, struct loop_context *loop)
{
    struct hook_scratch *s = loop->s;
    struct tracked_stream *stream = loop->stream;
    bool *wanted = SCRATCH_LOCAL(s, bool);
    u64 end = stream->offset + s->cursor.chunk_len;
    if (stream->next_frame >= end)
        return LOOP_DONE;

    /*
     * A header may be split over two chunks. Both are sent, and the second's context completes it.
     */
    *wanted |= stream->next_frame < stream->offset || stream->next_frame + FRAME_HEADER > end;
    if (stream->next_frame + FRAME_HEADER > end)
        return LOOP_DONE;

    u64 at = EVENT_CONTEXT_MAX + stream->next_frame - stream->offset;
    const u8 *header = (const u8 *)s->data + at_most(at, sizeof(s->data));
    /* As in HTTP/1, the start of a body is sent too, since it may name a URL to fetch. */
    *wanted |= header[3] == FRAME_DATA && stream->next_frame - stream->copy_until < SMALL_FRAMES;
    stream->next_frame += FRAME_HEADER + (header[0] << 16 | header[1] << 8 | header[2]);
    if (header[3] == FRAME_HEADERS || header[3] == FRAME_CONTINUATION)
        stream->copy_until = stream->next_frame;
    return LOOP_ON;
}

/*
 * Steps over the HTTP/2 frames in the chunk. Returns whether user space needs the chunk for them.
 */
SHARED_INLINE bool follow_frames(struct hook_scratch *s, struct tracked_stream *stream)
{
    bool *wanted = SCRATCH_LOCAL(s, bool);
    *wanted = false;
    struct loop_context loop = {.s = s, .stream = stream};
    if (stream->next_frame - stream->offset < s->cursor.chunk_len)
        s->event.write.frame_at = stream->next_frame - stream->offset;
    bpf_loop(CHUNK / FRAME_HEADER + 2, skip_frame, &loop, 0);
    return *wanted;
}

/* A TLS session's address may be used again, so any write can be the start of a connection. */
SHARED_INLINE void recognise(const struct hook_scratch *s, struct tracked_stream *stream)
{
    const u8 *bytes = chunk_of(s);
    bool within_frame = stream->protocol == STREAM_HTTP2 && stream->offset < stream->next_frame;

    if (s->cursor.chunk_len >= 8 && *(const u64 *)bytes == PREFACE_HEAD) {
        stream->protocol = STREAM_HTTP2;
        stream->next_frame = stream->copy_until = stream->offset + PREFACE_SIZE;
    } else if (tls_is_client_hello(bytes, s->cursor.chunk_len) &&
               !(s->event.flags & EVENT_PLAINTEXT)) {
        stream->protocol = STREAM_TLS;
        stream->copy_until = stream->offset + TLS_HEADER + tls_size_in_header(bytes);
    } else if (stream->protocol == STREAM_TLS || within_frame) {
        return;
    } else if (stream->offset ? s->cursor.chunk_len >= 4 && starts_request(bytes)
                              : bytes[0] >= 'A' && bytes[0] <= 'Z') {
        stream->protocol = STREAM_UNKNOWN;
        stream->copy_until = stream->offset + HEAD_MAX;
    }
}

__noinline bool protocol_wants(struct hook_scratch *s, struct tracked_stream *stream)
{
    if (!s || !stream)
        return false;
    const struct channel *channel = &s->event.write.channel;
    s->event.write.frame_at = NO_FRAME;
    if (!(s->event.flags & EVENT_PLAINTEXT)) {
        if (!kind_is_network(channel->kind) || s->event.flags & EVENT_ACCEPTED)
            return stream->protocol == STREAM_RESOLVED;
        if (channel->peer.port == DNS_PORT)
            return true;
        if (channel->kind != CHANNEL_TCP)
            return is_dns_query(chunk_of(s), s->cursor.chunk_len);
    }

    if (is_first_chunk(s))
        recognise(s, stream);
    if (stream->protocol == STREAM_HTTP2 && follow_frames(s, stream))
        return true;
    return !stream->offset || stream->offset < stream->copy_until;
}

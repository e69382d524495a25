#include "protocols/http/http2.h"

#include "events.h"

#define PREFACE_REST "SM\r\n\r\n"
#define PRIORITY_SIZE 5

struct http2 *http2_new(void)
{
    struct http2 *http = xalloc(sizeof(*http));
    http->control = (struct stream_payload){.label.place = PLACE_RAW, .search_only = true};
    http->other = (struct stream_payload){.label.place = PLACE_RAW};
    return http;
}

void http2_free(struct http2 **http)
{
    if (!*http)
        return;
    hpack_free(&(*http)->hpack);
    uploads_free(&(*http)->uploads);
    payload_free(&(*http)->control);
    payload_free(&(*http)->other);
    free(take_ptr(*http));
}

static void emit_block(struct http2 *http, const struct http_head *head, struct part_sink *sink)
{
    request_emit(head, &http->progress, sink);
    /*
     * A field that was cut short cannot be decoded, although its start has been sent. So the head
     * counts as unread.
     */
    const char *cause = take_ptr(http->hpack.failure);
    if (cause || http->hpack.undecoded)
        sink_unread(sink, cause ?: "headers_unread");
    http->hpack.undecoded = false;
}

static void end_block(struct http2 *http, struct part_sink *sink)
{
    _cleanup_(head_free) struct http_head head = hpack_head(&http->hpack);
    const struct http2_frame *start = &http->block_start;
    uploads_close(&http->uploads, start->stream, sink); /* the block may be its trailers */
    emit_block(http, &head, sink);
    /* The table is kept, since literal values still decode, but an index may name another field. */
    if (http->table_in_doubt)
        sink_unread(sink, "bytes_lost");
    if (!(start->flags & NGHTTP2_FLAG_END_STREAM))
        uploads_open(&http->uploads, start->stream, &head, sink);
    hpack_end_block(&http->hpack);
    http->progress = (struct head_progress){0};
    http->in_block = false;
}

static void read_fragment(struct http2 *http, struct slice fragment, bool last,
                          struct part_sink *sink)
{
    hpack_feed(&http->hpack, &fragment, last);
    payload_add(&http->other, fragment, sink);
    if (last)
        end_block(http, sink);
}

static void begin_frame(struct http2 *http, struct part_sink *sink)
{
    struct http2_frame *frame = &http->frame;
    *frame = frame_parse(http->header);
    if (http->in_block && frame->type == NGHTTP2_HEADERS)
        read_fragment(http, (struct slice){"", 0}, true, sink);
    if (!http->in_block && frame_holds_headers(frame)) {
        http->in_block = true;
        http->block_start = *frame;
    }
    /* Text that follows the preface would otherwise lose its first bytes as a frame's header. */
    if (frame->type > NGHTTP2_CONTINUATION)
        payload_add(&http->other, (struct slice){http->header, FRAME_HEADER_SIZE}, sink);
}

static void read_header(struct http2 *http, struct slice *bytes, struct part_sink *sink)
{
    struct slice piece = slice_take(bytes, FRAME_HEADER_SIZE - http->header_len);
    memcpy(http->header + http->header_len, piece.data, piece.len);
    http->header_len += piece.len;
    if (http->header_len == FRAME_HEADER_SIZE)
        begin_frame(http, sink);
}

static struct slice take_until(struct http2 *http, struct slice *bytes, uint32_t end)
{
    struct slice piece = slice_take(bytes, MIN(end, http->frame.length) - http->at);
    http->at += piece.len;
    return piece;
}

/* A payload is a prefix of padding length and priority, then content, then padding. */
static void read_payload(struct http2 *http, struct slice *bytes, struct part_sink *sink)
{
    const struct http2_frame *frame = &http->frame;
    bool has_priority = frame->type == NGHTTP2_HEADERS && frame->flags & NGHTTP2_FLAG_PRIORITY;
    uint32_t start = frame_is_padded(frame) + (has_priority ? PRIORITY_SIZE : 0);
    if (frame_is_padded(frame) && !http->at)
        http->padding = MIN((uint8_t)bytes->data[0], frame->length);
    uint32_t end = frame->length - http->padding;

    if (http->at < start)
        payload_add(&http->control, take_until(http, bytes, start), sink);
    else if (http->at < end && frame_holds_headers(frame))
        read_fragment(http, take_until(http, bytes, end), false, sink);
    else if (http->at < end && frame->type == NGHTTP2_DATA)
        uploads_feed(&http->uploads, frame->stream, take_until(http, bytes, end), sink);
    else
        payload_add(frame_is_usual_control(frame) ? &http->control : &http->other,
                    take_until(http, bytes, frame->length), sink);
}

static void leave_frame(struct http2 *http)
{
    http->frame = (struct http2_frame){0};
    http->header_len = http->at = http->padding = 0;
}

static void end_frame_if_whole(struct http2 *http, struct part_sink *sink)
{
    const struct http2_frame *frame = &http->frame;
    if (http->header_len < FRAME_HEADER_SIZE || http->at < frame->length)
        return;
    if (frame_holds_headers(frame) && frame->flags & NGHTTP2_FLAG_END_HEADERS)
        read_fragment(http, (struct slice){"", 0}, true, sink);
    else if (frame->type == NGHTTP2_RST_STREAM ||
             (frame->type == NGHTTP2_DATA && frame->flags & NGHTTP2_FLAG_END_STREAM))
        uploads_close(&http->uploads, frame->stream, sink);
    leave_frame(http);
}

static void read_preface(struct http2 *http, struct slice *bytes)
{
    for (; bytes->len && http->preface_len < strlen(PREFACE_REST); http->preface_len++) {
        if (bytes->data[0] == PREFACE_REST[http->preface_len])
            slice_take(bytes, 1);
    }
}

/*
 * Looks for the next frame after a gap. The bytes before it count as a body, since most of a
 * connection's bytes are bodies.
 */
static void read_out_of_sync(struct http2 *http, struct slice *bytes, uint32_t frame_at,
                             struct part_sink *sink)
{
    if (frame_at == NO_FRAME && frames_start(*bytes))
        frame_at = 0;
    http->out_of_sync = frame_at > bytes->len;
    struct slice unplaced = slice_take(bytes, frame_at);
    if (unplaced.len)
        sink_unread(sink, "bytes_lost");
    payload_add(&http->other, unplaced, sink);
    if (http->out_of_sync)
        return;
    payload_end(&http->other, sink);
    http->other.label.place = PLACE_RAW;
}

void http2_feed(struct http2 *http, struct slice bytes, uint32_t frame_at, struct part_sink *sink)
{
    if (http->out_of_sync)
        read_out_of_sync(http, &bytes, frame_at, sink);
    read_preface(http, &bytes);
    while (bytes.len) {
        if (http->header_len < FRAME_HEADER_SIZE)
            read_header(http, &bytes, sink);
        else
            read_payload(http, &bytes, sink);
        end_frame_if_whole(http, sink);
    }
}

void http2_skip(struct http2 *http, uint64_t len, struct part_sink *sink)
{
    const struct http2_frame *frame = &http->frame;
    payload_skip(&http->control, sink);
    payload_skip(&http->other, sink);
    if (!http->in_block && len <= frame->length - http->at) {
        if (frame->type == NGHTTP2_DATA)
            uploads_skip(&http->uploads, frame->stream,
                         frame_is_padded(frame) ? LENGTH_UNKNOWN : len, sink);
        http->at += len;
        end_frame_if_whole(http, sink);
        return;
    }
    if (http->in_block) {
        end_block(http, sink);
        hpack_forget_table(&http->hpack);
    }
    http->table_in_doubt = true;
    uploads_skip_all(&http->uploads, sink);
    leave_frame(http);
    http->preface_len = strlen(PREFACE_REST);
    http->other.label.place = PLACE_BODY;
    http->out_of_sync = true;
}

void http2_flush(struct http2 *http, struct part_sink *sink)
{
    _cleanup_(head_free) struct http_head head = hpack_head(&http->hpack);
    emit_block(http, &head, sink);
}

void http2_end(struct http2 *http, struct part_sink *sink)
{
    http2_flush(http, sink);
    uploads_close_all(&http->uploads, sink);
    payload_end(&http->control, sink);
    payload_end(&http->other, sink);
}

bool http2_is_waiting(const struct http2 *http)
{
    const struct hpack *hpack = &http->hpack;
    return http->progress.emitted < hpack->text.len || hpack->undecoded || hpack->failure;
}

bool http2_is_within_frame(const struct http2 *http)
{
    return http->header_len;
}

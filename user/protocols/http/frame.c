#include "protocols/http/frame.h"

#include <nghttp2/nghttp2.h>

#include "protocols/wire.h"

#define STREAM_BITS 0x7fffffff
#define SETTING_SIZE 6
#define SETTINGS_MAX 16
/*
 * A frame beyond these limits is valid, but so rare that after a gap it is taken for a wrong guess
 * at a frame's start.
 */
#define LIKELY_LENGTH_MAX (1 << 20)
#define LIKELY_STREAM_MAX (1 << 24)

struct http2_frame frame_parse(const void *header)
{
    struct wire wire = {.data = header, .len = FRAME_HEADER_SIZE};
    struct http2_frame frame = {.length = wire_number(&wire, 3)};
    frame.type = wire_number(&wire, 1);
    frame.flags = wire_number(&wire, 1);
    frame.stream = wire_number(&wire, 4) & STREAM_BITS;
    return frame;
}

bool frame_holds_headers(const struct http2_frame *frame)
{
    return frame->type == NGHTTP2_HEADERS || frame->type == NGHTTP2_CONTINUATION;
}

bool frame_is_padded(const struct http2_frame *frame)
{
    return (frame->type == NGHTTP2_DATA || frame->type == NGHTTP2_HEADERS) &&
           frame->flags & NGHTTP2_FLAG_PADDED;
}

bool frame_is_usual_control(const struct http2_frame *frame)
{
    switch (frame->type) {
    case NGHTTP2_RST_STREAM:
    case NGHTTP2_WINDOW_UPDATE:
        return frame->length == 4;
    case NGHTTP2_PRIORITY:
        return frame->length == 5;
    case NGHTTP2_PING:
    case NGHTTP2_GOAWAY:
        return frame->length == 8;
    case NGHTTP2_SETTINGS:
        return frame->length % SETTING_SIZE == 0 && frame->length <= SETTINGS_MAX * SETTING_SIZE;
    default:
        return false;
    }
}

static bool is_likely(const struct http2_frame *frame)
{
    uint8_t known_flags = NGHTTP2_FLAG_END_STREAM | NGHTTP2_FLAG_END_HEADERS | NGHTTP2_FLAG_PADDED |
                          NGHTTP2_FLAG_PRIORITY;
    if (frame->flags & ~known_flags || frame->stream > LIKELY_STREAM_MAX)
        return false;
    if (frame->type == NGHTTP2_DATA || frame->type == NGHTTP2_HEADERS)
        return frame->stream % 2 && frame->length <= LIKELY_LENGTH_MAX;
    return frame_is_usual_control(frame);
}

bool frames_start(struct slice bytes)
{
    bool likely = bytes.len >= FRAME_HEADER_SIZE;
    while (likely && bytes.len >= FRAME_HEADER_SIZE) {
        struct http2_frame frame = frame_parse(bytes.data);
        likely = is_likely(&frame);
        slice_take(&bytes, FRAME_HEADER_SIZE + frame.length);
    }
    return likely;
}

/* Reads the header of an HTTP/2 frame (RFC 9113). */
#pragma once

#include "base/slice.h"

#define FRAME_HEADER_SIZE 9

struct http2_frame {
    uint32_t length, stream;
    uint8_t type, flags;
};

struct http2_frame frame_parse(const void *header);
bool frame_holds_headers(const struct http2_frame *frame);
bool frame_is_padded(const struct http2_frame *frame);
/* Whether it is a ping, settings or the like, of the size that the protocol gives it. */
bool frame_is_usual_control(const struct http2_frame *frame);
/* Whether the bytes look like the start of a client's frames, and not like the middle of one. */
bool frames_start(struct slice bytes);

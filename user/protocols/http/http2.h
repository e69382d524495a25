/* Follows a client's HTTP/2 frames. */
#pragma once

#include "protocols/http/frame.h"
#include "protocols/http/hpack.h"
#include "protocols/http/uploads.h"
#include "protocols/parts/payload.h"

struct http2 {
    size_t preface_len; /* how much of the preface's second half has come */
    char header[FRAME_HEADER_SIZE];
    size_t header_len;        /* how much of it has come */
    struct http2_frame frame; /* once it is whole */
    uint32_t at;              /* in the frame's payload */
    uint32_t padding;
    bool out_of_sync; /* where the next frame starts is unknown */

    bool in_block;                  /* a header block has begun and not ended */
    struct http2_frame block_start; /* its first frame */
    struct hpack hpack;
    bool table_in_doubt; /* a gap may have taken a block that added to HPACK's table */
    struct head_progress progress;

    struct uploads uploads;
    struct stream_payload control; /* the payloads of the usual control frames */
    struct stream_payload other;   /* padding, and frames that are unknown or cannot be decoded */
};

/* Call it after the part of the preface that looks like an HTTP/1 head. */
struct http2 *http2_new(void);
void http2_free(struct http2 **http);

/* frame_at, which may be NO_FRAME, is where a frame is known to start within the bytes. */
void http2_feed(struct http2 *http, struct slice bytes, uint32_t frame_at, struct part_sink *sink);
void http2_skip(struct http2 *http, uint64_t len, struct part_sink *sink);
void http2_flush(struct http2 *http, struct part_sink *sink);
void http2_end(struct http2 *http, struct part_sink *sink);
bool http2_is_waiting(const struct http2 *http);
bool http2_is_within_frame(const struct http2 *http);

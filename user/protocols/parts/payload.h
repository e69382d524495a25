/*
 * A payload is bytes that belong together and come in pieces: a body, a WebSocket's messages, or a
 * raw stream. Each piece is emitted with the end of the one before it, so that a value which
 * framing splits is still found. The payload is also unpacked and classified.
 */
#pragma once

#include "protocols/parts/decoding.h"

/* Set the members above the blank line, and zero the rest. It must not move until it is ended. */
struct stream_payload {
    struct part_label label;
    struct codings codings;
    bool is_form;     /* its text is percent-encoded */
    bool search_only; /* the protocol makes these bytes look random, so they are no blobs */

    struct decoding *decoding;
    struct buffer run; /* context, then the small pieces that are not emitted yet */
    size_t context;
    uint64_t total;
    bool damaged; /* some compressed bytes are missing, so the rest cannot be decoded */
    bool is_active, is_fed;
    struct stream_payload *next_active;
};

void payload_add(struct stream_payload *payload, struct slice bytes, struct part_sink *sink);
/* Gives the decompressor bytes that the protocol leaves out of what is sent. */
void payload_add_implied(struct stream_payload *payload, struct slice bytes,
                         struct part_sink *sink);
/* One message ends and another may follow. A value that slices both is still found. */
void payload_end_message(struct stream_payload *payload, struct part_sink *sink);
/* Some bytes are missing here. */
void payload_skip(struct stream_payload *payload, struct part_sink *sink);
/* Emits what is left, and releases all memory. The payload can then be used again. */
void payload_end(struct stream_payload *payload, struct part_sink *sink);
/* Emits nothing, so use it only when the whole connection is freed. */
void payload_free(struct stream_payload *payload);

/* Emits what each payload has gathered. */
void payloads_pause(struct part_sink *sink);
/* Tells the handler that a request starts. The parts that follow belong to that request. */
void request_announce(const struct http_request *request, struct part_sink *sink);

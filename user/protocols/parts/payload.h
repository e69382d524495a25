/*
 * Bytes that belong together and come in pieces: a body, a WebSocket's messages, a raw stream.
 * A payload hands them over with context, so that framing splits no value, and has them unpacked.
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
    struct buffer run; /* context, then the small pieces that are not handed over yet */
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
/* Hands over what is left, and releases all memory. The payload can then be used again. */
void payload_end(struct stream_payload *payload, struct part_sink *sink);
/* Only for when the whole connection is freed: nothing is handed over. */
void payload_free(struct stream_payload *payload);

/* Hands over what each payload has gathered. */
void payloads_pause(struct part_sink *sink);
/* Tells the handler that a request starts. The parts that follow belong to that request. */
void request_announce(const struct http_request *request, struct part_sink *sink);

/*
 * Follows the messages of a binary stream: gRPC's, and the events of AWS. A message can end in any
 * byte, so only its stated length tells the scrubber that nothing needs to be kept back.
 */
#pragma once

#include "broker/auth/scrub_stream.h"
#include "broker/exchange/coding.h"

#define ENVELOPE_PREFIX_LEN 5
/* For a compressed gRPC message, both before and after it is decoded. */
#define ENVELOPE_DECODED_MAX ((size_t)16 << 20)

enum envelope_style {
    ENVELOPES_NONE,
    ENVELOPES_GRPC,
    ENVELOPES_AWS,
};

struct envelope_reader {
    enum envelope_style style;
    enum http_coding coding; /* of compressed messages, which are passed on decoded */
    uint8_t prefix[ENVELOPE_PREFIX_LEN];
    size_t prefix_len;
    size_t left;          /* of the message, once its prefix is whole */
    struct buffer packed; /* a compressed message so far */
};

void envelopes_start(struct envelope_reader *reader, const struct http_message *response);
/* Fails as coding_decode() does, for a compressed message. */
int envelopes_feed(struct envelope_reader *reader, struct slice bytes, struct scrub_stream *stream);
void envelopes_free(struct envelope_reader *reader);

static inline bool envelopes_are_complete(const struct envelope_reader *reader)
{
    return !reader->prefix_len;
}

/* Undoes a message's Content-Encoding. */
#pragma once

#include <sys/types.h>

#include "broker/exchange/message.h"

enum http_coding {
    HTTP_CODING_NONE,
    HTTP_CODING_GZIP,
    HTTP_CODING_DEFLATE,
    HTTP_CODING_BROTLI,
    HTTP_CODING_ZSTD,
    HTTP_CODING_UNKNOWN, /* also one coding on top of another */
};

enum http_coding coding_named(struct slice name);
enum http_coding coding_of_message(const struct http_message *message);
/* Whether a request's Accept-Encoding asks for the coding. */
bool coding_is_accepted(const struct http_message *request, enum http_coding coding);
/* Leaves in Accept-Encoding only the coding that is cheapest to undo, of those that it asks for. */
void coding_narrow_accepted(struct http_message *request);
/* Whether a header has a checksum of the body as it is encoded. */
bool coding_has_checksum(const struct http_message *message);
/* For a body that is passed on decoded: removes Content-Encoding, and any such checksum. */
void coding_forget(struct http_message *message);

struct body_decoder;

/* The coding is one that is known. The memory of all decoders together is bounded. */
struct body_decoder *body_decoder_new(enum http_coding coding);
void body_decoder_free(struct body_decoder **decoder);
/*
 * Takes bytes from the front of in, and returns how many it wrote to out. If out is full, more may
 * follow with no further input. Returns -EBADMSG for bad data, and -ENOMEM at the bound.
 */
ssize_t body_decoder_run(struct body_decoder *decoder, struct slice *in, char *out, size_t size);
/* Whether the data may end here. */
bool body_decoder_is_complete(const struct body_decoder *decoder);

/*
 * Appends the whole of some data, decoded. Returns -ENOTSUP for an unknown coding, -EBADMSG for bad
 * data, and -EFBIG if the result would pass the limit.
 */
int coding_decode(enum http_coding coding, struct slice in, struct buffer *out, size_t limit);
/* Decodes a whole body in place, and removes the header. Fails as coding_decode() does. */
int coding_decode_body(struct http_message *message, size_t limit);

/* Writes HTTP/1.1 messages. */
#pragma once

#include "broker/exchange/message.h"
#include "broker/http/io/byte_queue.h"

struct h1_framing {
    int64_t length; /* for Content-Length, or LENGTH_UNKNOWN */
    bool is_chunked;
    bool upgrades;          /* to WebSocket */
    const char *connection; /* otherwise, the value of Connection; or NULL */
};

/* Whether the body needs chunks: its length is not known, or trailers may follow it. */
bool h1_needs_chunks(const struct http_message *message);

/* proxy_login is NULL, or as in struct dialled. */
void h1_write_request(struct byte_queue *out, const struct http_message *request,
                      const struct h1_framing *framing, const char *proxy_login);
void h1_write_response(struct byte_queue *out, const struct http_message *response,
                       const struct h1_framing *framing);
/* The bytes are not empty. */
void h1_write_data(struct byte_queue *out, struct slice bytes, bool is_chunked);
void h1_write_last_chunk(struct byte_queue *out, const struct http_fields *trailers);

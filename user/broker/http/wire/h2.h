/* HTTP/2 with nghttp2, for either side. Each stream is a carrier. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "broker/http/io/transport.h"
#include "broker/http/wire/carrier.h"
#include "broker/http/wire/head_reader.h"

/* At once, on one connection. */
#define H2_STREAMS_MAX 128

struct h2_stream {
    struct carrier carrier;
    struct h2_connection *connection;
    int32_t id; /* 0 until a request has been given to nghttp2 */

    struct head_reader reader;
    struct buffer cookies;
    size_t unconsumed; /* received while paused, and not yet given back to the peer's window */
    size_t window;
    size_t consumed; /* since the window last grew */

    struct byte_queue output;
    struct http_fields trailers;
    bool holds_head; /* until the end, since the message has no body */
    bool has_body;   /* nghttp2 has the head, and asks for more */
    bool head_has_left;
    bool output_ends;
    bool output_fails;

    struct h2_stream *prev, *next;
};

enum h2_loss {
    H2_REFUSED, /* the peer did nothing with the request */
    H2_RESET,
    H2_MALFORMED,
    H2_DISCONNECTED,
};

/* What differs between the two sides. */
struct h2_role {
    bool is_server;
    /* The stream's reader has a final head, or a fault. */
    void (*head)(struct h2_stream *stream);
    /* A stream has ended before its exchange. The end has no carrier. */
    void (*lose)(struct h2_connection *connection, struct chain_end *end, enum h2_loss loss);
    /* After each turn. May be NULL. */
    void (*settle)(struct h2_connection *connection);
    /* Frees the structure that holds the connection. */
    void (*free)(struct h2_connection *connection);
};

struct h2_connection {
    const struct h2_role *role;
    struct peer_transport *transport;
    nghttp2_session *session;
    struct h2_stream *streams;
    size_t stream_count;
    size_t attached_count; /* of the streams that have an end */
    bool retires;          /* the peer takes no more streams, but has taken some */
    bool is_broken;
};

/* Takes over the transport. */
void h2_connection_start(struct h2_connection *connection, const struct h2_role *role,
                         struct peer_transport *transport);

struct h2_stream *h2_stream_new(struct h2_connection *connection);
void h2_stream_attach(struct h2_stream *stream, struct chain_end *end);
/* Frees the stream, and tells the role if it still had an end. */
void h2_stream_close(struct h2_stream *stream, enum h2_loss loss);
/* Passes on received bytes, and lets the peer send as many again once the chain has room. */
void h2_stream_receive(struct h2_stream *stream, struct slice bytes);
/* Moves the payload of a DATA frame to the transport. */
void h2_stream_write(struct h2_stream *stream, size_t len);
/* The window that a stream starts with. */
size_t h2_first_window(const struct h2_role *role);

/*
 * Follows the protocols other than HTTP that a connection, or a tunnel, may start with. Bytes that
 * no protocol claims are still searched, as PLACE_RAW.
 *
 * To add a protocol, write a file like socks.c, declare it here, and list it in non_http.c.
 *
 * Whether a field is a login depends on the place that it is emitted with, and is decided in
 * engine/standing/place.c. A password is emitted as a PLACE_HEADER with a name from the lists
 * login_places and key_places, such as "password". Only a proxy's protocol should announce a
 * request or use the name "proxy-authorization", as socks.c does.
 */
#pragma once

#include "protocols/parts/payload.h"

enum non_http_status {
    NON_HTTP_CONTINUES,
    NON_HTTP_TUNNEL, /* a handshake is complete, and what follows is read as a new connection */
    NON_HTTP_OVER,   /* what follows is not this protocol */
};

/* Each function gets the protocol's own state, which is zeroed at first. */
struct non_http_protocol {
    size_t state_size;
    /*
     * Whether a connection that starts with these bytes may be this protocol.
     * There may be only one byte.
     */
    bool (*starts)(struct slice bytes);
    /*
     * Consumes at least one byte, unless it returns NON_HTTP_OVER. Every byte that the sender is
     * free to choose must reach the handler: as a field by sink_emit_and_inspect(), or by
     * payload_add() to raw.
     */
    enum non_http_status (*feed)(void *state, struct slice *bytes, struct stream_payload *raw,
                                 struct part_sink *sink);
    /* Adds to raw what feed() has held back. More bytes may still follow. */
    void (*flush)(void *state, struct stream_payload *raw, struct part_sink *sink);
    /* Whether flush() has anything to add. */
    bool (*is_waiting)(const void *state);
    /* Frees what the state owns. */
    void (*release)(void *state);
};

extern const struct non_http_protocol socks_protocol;

/* The protocol that one connection speaks at present. Zeroed, none has been chosen. */
struct non_http {
    const struct non_http_protocol *protocol;
    void *state;
};

/* Consumes the bytes that belong to such a protocol. Returns false if the next ones do not. */
bool non_http_feed(struct non_http *current, struct slice *bytes, struct stream_payload *raw,
                   struct part_sink *sink);
void non_http_flush(struct non_http *current, struct stream_payload *raw, struct part_sink *sink);
/* Flushes, and forgets the protocol. Call it where bytes were lost. */
void non_http_end(struct non_http *current, struct stream_payload *raw, struct part_sink *sink);
bool non_http_is_waiting(const struct non_http *current);
void non_http_free(struct non_http *current);

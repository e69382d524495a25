/*
 * A connection in the event loop. It has one owner at a time, which speaks a protocol over it.
 *
 * Each turn of a transport offers input to the owner, lets the owner advance, and writes what is
 * queued. A turn comes when the socket is ready, or after transport_wake(). All the wakes of one
 * round of the loop make one turn, so a head and its body leave in one write.
 */
#pragma once

#include "broker/exchange/session.h"
#include "broker/http/io/bounds.h"
#include "broker/http/io/byte_queue.h"
#include "broker/http/io/stream_socket.h"

/* What all the connections of a sandbox share. */
struct transports {
    struct broker_session *session;
    struct peer_transport *list;
    size_t count;
    char *input;  /* READ_SIZE bytes, lent to each transport for its turn */
    uint64_t now; /* in seconds, from 1 */
    struct event *ticker;

    size_t exchange_count;
    size_t window_growth; /* by how much HTTP/2's windows exceed their first size, in all */
    struct pool_host *hosts;
};

struct transport_handlers {
    /* Returns how many bytes it used. The rest is offered again in each turn. NULL uses none. */
    size_t (*receive)(struct peer_transport *transport, struct slice bytes);
    /* Acts on whatever has changed: the end of input, room to write, or the owner's own state. */
    void (*advance)(struct peer_transport *transport);
    /* The connection is broken, or -ETIMEDOUT. The owner must close the transport. */
    void (*fail)(struct peer_transport *transport, int err);
};

enum transport_ending {
    ENDING_CLEAN, /* after the queued output */
    ENDING_BREAK, /* after the queued output, with a reset that the peer cannot take for an end */
    ENDING_ABORT, /* with a reset, and nothing more is written */
};

struct peer_transport {
    struct transports *all;
    const struct transport_handlers *handlers; /* NULL once it is closed */
    void *owner;
    struct stream_socket socket;

    /* The owner sets these. After a change from outside a turn, it wakes the transport. */
    struct byte_queue output;
    bool is_paused;      /* no input is read or offered */
    bool shuts_down;     /* half-close after the queued output */
    uint64_t deadline;   /* on the clock of all->now; or 0 */
    uint64_t idle_limit; /* seconds without a byte in either direction; or 0 */

    /* The owner reads these. */
    struct buffer unread;
    bool at_end; /* the peer has sent all that it will */
    bool is_shut_down;
    uint64_t written;

    enum transport_ending ending;
    uint64_t last_active;
    bool holds_input;
    bool read_needs_room;
    bool is_reading;
    struct event *readable, *writable, *woken;
    struct peer_transport *prev, *next;
};

/* Takes over the socket, and the session if there is one. The caller then gives it an owner. */
struct peer_transport *transport_new(struct transports *all, int socket, SSL *tls);
/* Changes the owner, and clears the pause and the timeouts. */
void transport_hand_over(struct peer_transport *transport,
                         const struct transport_handlers *handlers, void *owner);
/* Makes it a connection of another session. */
void transport_move(struct peer_transport *transport, struct transports *to);
/* From advance(): the unread input starts a handshake. Takes over the session even if it fails. */
int transport_accept_tls(struct peer_transport *transport, SSL *tls);
void transport_wake(struct peer_transport *transport);
/* No handler is called afterwards. The transport frees itself in a later turn. */
void transport_close(struct peer_transport **transport, enum transport_ending ending);

static inline bool transport_is_full(const struct peer_transport *transport)
{
    return transport->output.len >= BACKLOG_FULL;
}

/* For advance(): whether the owner has been offered all the input that there will be. */
static inline bool transport_is_drained(const struct peer_transport *transport)
{
    return transport->at_end && !transport->is_paused;
}

/* Fails each transport whose time is up. */
void transports_expire(struct transports *all);
/* Fails and frees the transport that has been in the session for longest. */
void transports_drop_oldest(struct transports *all);
/* Fails and frees every transport. */
void transports_destroy(struct transports *all);

/*
 * Makes one queue of several sockets.
 *
 * In a container a socket holds only ten datagrams, and waking the collector that often costs more
 * than the messages do. So senders draw next_sequence, which spread them over the shards. A message
 * that was sent before another drew its sequence comes out before that one.
 */
#pragma once

#include <sys/socket.h>

#include "preload/protocol.h"

struct datagram {
    struct ucred sender;
    size_t len;
    char *bytes; /* with room for MESSAGE_SIZE_MAX and one more */
};

struct socket_shard {
    int socket;
    bool waiting; /* the head has been received, and not yet handed out */
    u64 sequence;
    struct datagram head;
    size_t used; /* of the head's room, which has to be wiped */
};

struct socket_shards {
    struct socket_shard shards[SHARDS];
    struct socket_shard *last; /* the one that was read from last */
    u64 token;
};

/* Borrows the sockets, which must not block. */
void shards_init(struct socket_shards *shards, const int sockets[SHARDS], u64 token);
void shards_free(struct socket_shards *shards);
/* The datagram holds until the next call. Returns -EAGAIN if there is none. */
int shards_next(struct socket_shards *shards, const struct datagram **out);

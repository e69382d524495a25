/*
 * Merges the collector's sockets, the shards, into one ordered queue of datagrams.
 *
 * In a container a socket holds only ten datagrams, and waking the collector that often would cost
 * more than the messages do. So each message takes a sequence number from the control block, and
 * the number picks its shard. If one message was sent before another took its number, the first
 * comes out first.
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
    bool waiting; /* head holds a datagram that has not been handed out yet */
    u64 sequence;
    struct datagram head;
    size_t used; /* how much of head's buffer has been written to, and has to be wiped */
};

struct socket_shards {
    struct socket_shard shards[SHARDS];
    struct socket_shard *last; /* the shard whose datagram was handed out last */
    u64 token;
};

/* Borrows the sockets, which must not block. */
void shards_init(struct socket_shards *shards, const int sockets[SHARDS], u64 token);
void shards_free(struct socket_shards *shards);
/* The datagram is valid until the next call. Returns -EAGAIN if there is none. */
int shards_next(struct socket_shards *shards, const struct datagram **out);

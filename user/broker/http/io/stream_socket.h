/* Reads and writes a non-blocking TCP socket in one way, whether or not it has TLS. */
#pragma once

#include <openssl/types.h>
#include <sys/types.h>

#include "base/slice.h"

struct stream_socket {
    int fd;
    SSL *tls;        /* or NULL */
    bool needs_room; /* the latest -EAGAIN waits for room to write, and not for input */
};

/* Takes over both. tls is NULL, or has had its handshake. */
struct stream_socket stream_socket_adopt(int fd, SSL *tls);
/*
 * Takes over a server's session, and puts it on top of whatever the socket speaks so far. hello is
 * what has been read of the handshake already. Reading does the rest of it.
 */
void stream_socket_accept_tls(struct stream_socket *socket, SSL *tls, struct slice hello);

/* Each returns a count or -errno, which is -EPROTO if TLS fails. A read of 0 bytes is the end. */
ssize_t stream_socket_read(struct stream_socket *socket, char *into, size_t room);
ssize_t stream_socket_write(struct stream_socket *socket, struct slice bytes);
/* Whether a read may yield more even though the kernel has nothing. */
bool stream_socket_holds_input(const struct stream_socket *socket);

bool stream_socket_is_shaking_hands(const struct stream_socket *socket);
/* The protocol that ALPN chose, or an empty slice. */
struct slice stream_socket_protocol(const struct stream_socket *socket);

/* Tells the peer that all has been sent. Returns 0 or -EAGAIN. */
int stream_socket_shut_down(struct stream_socket *socket);
/* With resets, the peer gets an error in place of an end. */
void stream_socket_close(struct stream_socket *socket, bool resets);

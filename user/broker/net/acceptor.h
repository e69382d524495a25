/* Accepts clients, and can still turn one away when the process has no descriptor left. */
#pragma once

#include "broker/net/addresses.h"

struct acceptor {
    /* Takes over a non-blocking socket. Without has_room, it must close that at once. */
    void (*handle)(struct acceptor *acceptor, int socket, const struct socket_address *client,
                   bool has_room);
    int spare; /* a descriptor to give up when there are no more; -1 at first */
};

/* A callback for libevent, whose context is the acceptor. */
void acceptor_accept(int listener, short what, void *context);

/* Follows a SOCKS 4, 4a or 5 handshake (RFC 1928, RFC 1929) at the start of a connection. */
#pragma once

#include "protocols/http/payload.h"

enum socks_state {
    SOCKS_START,
    SOCKS_GREETED, /* version 5: a login or the request comes next */
    SOCKS_OVER,    /* these bytes are no handshake */
};

/* Zeroed, it is at the start of a connection. A whole handshake leads back there. */
struct socks {
    enum socks_state state;
    struct buffer held; /* a message that is not whole yet */
    size_t flushed;     /* how much of it was handed over */
};

/* Consumes the bytes that are a handshake. Those that only began like one go to raw. */
void socks_feed(struct socks *socks, struct slice *bytes, struct payload *raw, struct parts *parts);
/* Hands what is held to raw. The message is still understood if its end comes. */
void socks_flush(struct socks *socks, struct payload *raw, struct parts *parts);
/* The same, and nothing more is read as a handshake. */
void socks_end(struct socks *socks, struct payload *raw, struct parts *parts);
bool socks_is_waiting(const struct socks *socks);
void socks_free(struct socks *socks);

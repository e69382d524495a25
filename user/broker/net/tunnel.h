/*
 * Asks the caller's proxy for a tunnel, with CONNECT or SOCKS. It does no I/O: the caller sends
 * what is in `out`, and then adds to `in` as many bytes as tunnel_advance() asks for. So no byte
 * from the destination is read, even if the destination speaks first.
 */
#pragma once

#include "broker/net/outer_proxy.h"

struct proxy_tunnel {
    const struct outer_proxy *proxy;
    const char *host;
    uint16_t port;
    struct buffer out;
    struct buffer in;
    int (*stage)(struct proxy_tunnel *tunnel);
    char problem[64]; /* what the proxy did, as in "answered with status 403" */
};

/* The proxy and the host must outlast the tunnel. */
void tunnel_begin(struct proxy_tunnel *tunnel, const struct outer_proxy *proxy, const char *host,
                  uint16_t port);
/* Returns how many more bytes it needs, 0 once the tunnel is open, or -EPROTO with a problem. */
int tunnel_advance(struct proxy_tunnel *tunnel);
void tunnel_free(struct proxy_tunnel *tunnel);

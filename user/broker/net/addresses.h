/*
 * The addresses of the sandbox's network, and socket addresses of either family. 198.18.0.0/15 is
 * reserved for benchmarks, so it hides no real destination.
 */
#pragma once

#include <sys/socket.h>

#include "base/address.h"

#define GATEWAY_V4 "198.18.255.1"
#define SANDBOX_V4 "198.18.255.2"
#define GATEWAY_V6 "fd63:7264:7472::1"
#define SANDBOX_V6 "fd63:7264:7472::2"
/* The first two bytes of each address that is made up for a name. */
#define MADE_UP_NETWORK 198, 19

#define DNS_SERVER_PORT 53
#define RESOLVER_SETTINGS "/etc/resolv.conf"

struct socket_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t len;
};

/* For the kernel to fill in. */
#define SOCKET_ADDRESS_EMPTY ((struct socket_address){.len = sizeof(struct sockaddr_in6)})

struct socket_address socket_address_make(const struct address *address, uint16_t port);
struct address socket_address_host(const struct socket_address *socket_address);
uint16_t socket_address_port(const struct socket_address *socket_address);

/* The text must spell an address. */
struct address address_constant(const char *text);
/* Whether it is 0.0.0.0 or ::. */
bool address_is_wildcard(const struct address *address);
/* The last four bytes, which are the whole of an IPv4 address. */
const uint8_t *address_v4_bytes(const struct address *address);

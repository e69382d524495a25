/* Receives a datagram with the address that it was sent to, and answers from that address. */
#pragma once

#include "base/slice.h"
#include "broker/net/addresses.h"

/* The most that DNS clients send over UDP. The rest of a longer datagram is dropped. */
#define DATAGRAM_KEPT 1232

struct gateway_datagram {
    struct socket_address sender;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in6_pktinfo))];
    size_t control_len;
    char bytes[DATAGRAM_KEPT];
    size_t len;
};

/* The socket has IP_PKTINFO or IPV6_RECVPKTINFO. Returns false if no datagram waits. */
bool datagram_receive(struct gateway_datagram *datagram, int socket);
struct address datagram_destination(const struct gateway_datagram *datagram);
void datagram_answer(struct gateway_datagram *datagram, int socket, struct slice answer);

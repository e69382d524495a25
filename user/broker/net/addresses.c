#include "broker/net/addresses.h"

#include <string.h>

struct socket_address socket_address_make(const struct address *address, uint16_t port)
{
    struct socket_address made = SOCKET_ADDRESS_EMPTY;
    if (address_is_v4(address)) {
        made.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&made.v4.sin_addr, address_v4_bytes(address), sizeof(made.v4.sin_addr));
        made.len = sizeof(made.v4);
    } else {
        made.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        memcpy(&made.v6.sin6_addr, address->bytes, sizeof(address->bytes));
    }
    return made;
}

struct address socket_address_host(const struct socket_address *socket_address)
{
    if (socket_address->any.sa_family == AF_INET)
        return address_from_v4(&socket_address->v4.sin_addr);
    struct address address;
    memcpy(address.bytes, &socket_address->v6.sin6_addr, sizeof(address.bytes));
    return address;
}

uint16_t socket_address_port(const struct socket_address *socket_address)
{
    return ntohs(socket_address->any.sa_family == AF_INET ? socket_address->v4.sin_port
                                                          : socket_address->v6.sin6_port);
}

struct address address_constant(const char *text)
{
    struct address address = {0};
    address_parse(&address, text);
    return address;
}

bool address_is_wildcard(const struct address *address)
{
    struct address any_v4 = address_from_v4(&(struct in_addr){INADDR_ANY});
    return !address_is_set(address) || address_equal(address, &any_v4);
}

const uint8_t *address_v4_bytes(const struct address *address)
{
    return address->bytes + sizeof(address->bytes) - sizeof(struct in_addr);
}

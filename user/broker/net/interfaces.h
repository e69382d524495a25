/* Makes network namespaces, and sets up their devices, addresses and routes. Nothing here logs. */
#pragma once

#include "base/address.h"

/* One of two network namespaces, which a pair of virtual Ethernet devices will join. */
struct link_side {
    int link;   /* the index that its device is to have */
    int routes; /* these two are netlink sockets, which stay in the namespace */
    int events;
};

/* Moves the calling thread to a new network namespace, with a loopback that is up. */
int link_side_enter(struct link_side *side);
void link_side_close(struct link_side *side);
/* The calling thread must be in the second namespace. Returns once the link carries packets. */
int link_sides_join(const struct link_side *first, const struct link_side *second);

int link_side_add_address(const struct link_side *side, const struct address *address);
int link_side_add_default_route(const struct link_side *side, const struct address *gateway);
/* Makes every address of the peer's family a local one, except for the peer itself. */
int link_side_claim_addresses(const struct link_side *side, const struct address *peer);

/* Sets up interfaces, addresses, routes and one nftables rule. Nothing here logs. */
#pragma once

#include <sys/types.h>

#include "base/address.h"

/* Each namespace has these two. The link is one end of a pair of virtual Ethernet devices. */
#define INTERFACE_LOOPBACK 1
#define INTERFACE_LINK 100 /* clear of the devices that tunnel drivers add to each namespace */

/* In all of these, routes is a NETLINK_ROUTE socket, and chooses the namespace. */
int interface_add_link(int routes, pid_t other_end);
int interface_set_up(int routes, int interface);
/* The kernel starts a link some time after both ends are up. events has joined RTMGRP_LINK. */
int interface_await_link(int events);
int interface_add_address(int routes, const struct address *address);
int interface_add_default_route(int routes, const struct address *gateway);
/* Makes every address of the peer's family a local one, except for the peer itself. */
int interface_claim_addresses(int routes, const struct address *peer);
/*
 * In the caller's namespace, hands each TCP connection to the transparent listener on one port.
 * Packets are not rewritten, so getsockname() gives the address and the port that were dialled.
 */
int interface_claim_ports(uint16_t port);

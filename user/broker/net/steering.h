/* The one nftables rule that lets a single listener take every TCP port. */
#pragma once

#include <stdint.h>

/*
 * In the caller's namespace, hands each TCP connection to the transparent listener on a port.
 * Packets are not rewritten, so getsockname() gives the address and the port that were dialled.
 * It does not log.
 */
int steer_connections(uint16_t port);

/* Decides which hosts the sandbox may reach, and to which addresses their names may lead. */
#pragma once

#include "broker/exchange/session.h"

/* For a lookup, which has no port yet. */
#define PORT_ANY 0

/* Whether they are one host. "localhost" is the same as 127.0.0.1, and as ::1. */
bool host_is_same(const char *one, const char *other);
/* As hosts_match(), with PORT_ANY, and with each spelling of the loopback standing for the rest. */
bool hosts_allow(const struct hosts *allowed, const char *host, uint16_t port);

bool policy_allows_host(const struct broker_session *session, const char *host, uint16_t port);
/*
 * Whether to dial an address that DNS gave for an allowed name. Whoever owns a name chooses its
 * addresses, and could otherwise open this machine's own services or its private network.
 */
bool policy_allows_answer(const struct rules *rules, const char *name,
                          const struct address *address, uint16_t port);
/*
 * The stricter test of `credtrace broker`, which holds for the hosts file too. An address that is
 * not public must be allowed itself. Only a private one may instead have an internal name that is.
 */
bool policy_grants_address(const struct rules *rules, const char *name,
                           const struct address *address, uint16_t port);

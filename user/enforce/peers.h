/*
 * Finds which of the connections that are open when a monitor starts lead to allowed names. The
 * monitor did not see their DNS lookups, so it repeats them.
 */
#pragma once

#include "base/address.h"
#include "policy.h"
#include "rules/rules.h"

struct named_peer {
    struct address address;
    char name[DNS_NAME_MAX];
};

typedef ARRAY(struct named_peer) named_peer_list;

/*
 * Adds each peer of the cgroup's sockets that an allowed name resolves to. It forks: see
 * resolver.h.
 */
void peers_find_allowed(const char *cgroup, const struct rules *rules, named_peer_list *found);

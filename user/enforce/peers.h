/*
 * A monitor cannot have seen the lookups behind the connections that are open when it starts. So it
 * asks the resolver itself which of their peers have a name on the allowlist.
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

/* Adds the peers of a cgroup's sockets that an allowed name leads to. It starts a resolver. */
void peers_find_allowed(const char *cgroup, const struct rules *rules, named_peer_list *found);

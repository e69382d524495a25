#include "enforce/peers.h"

#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

#include "base/table.h"
#include "enforce/resolver.h"
#include "system/cgroup.h"
#include "system/process_sockets.h"

#define PEERS_MAX 8192

struct peer_search {
    const struct rules *rules;
    struct table *peers; /* by address: the struct sockaddr_storage */
};

static bool read_address(const struct sockaddr *from, struct address *address)
{
    if (from->sa_family == AF_INET)
        *address = address_from_v4(&((const struct sockaddr_in *)from)->sin_addr);
    else if (from->sa_family == AF_INET6)
        memcpy(address->bytes, &((const struct sockaddr_in6 *)from)->sin6_addr, sizeof(*address));
    return from->sa_family == AF_INET || from->sa_family == AF_INET6;
}

static void add_peer(int fd, void *peers)
{
    struct sockaddr_storage peer = {0};
    struct address address;
    if (!getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof(peer)}) &&
        read_address((struct sockaddr *)&peer, &address) && !table_peek(peers, KEY(address)))
        table_put(peers, KEY(address), xmemdup(&peer, sizeof(peer)));
}

static void add_peers_of(pid_t pid, void *peers)
{
    process_each_socket(pid, add_peer, peers);
}

static bool is_allowed(const struct hosts *allowed, const char *name)
{
    array_each(pattern, allowed) {
        struct hosts one = {.items = pattern, .count = 1};
        if (pattern->name && hosts_match(&one, name, NULL, pattern->port))
            return true;
    }
    return false;
}

static void try_name(const struct peer_search *search, const char *name, int answers)
{
    struct addrinfo *found;
    if (!name || !host_is_literal(name) || !is_allowed(&search->rules->allow_anywhere, name) ||
        getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found))
        return;
    struct named_peer peer = {0};
    snprintf(peer.name, sizeof(peer.name), "%s", name);
    for (const struct addrinfo *item = found; item; item = item->ai_next) {
        if (read_address(item->ai_addr, &peer.address) &&
            table_peek(search->peers, KEY(peer.address)) && write(answers, &peer, sizeof(peer)) < 0)
            break;
    }
    freeaddrinfo(found);
}

static void try_names(const struct peer_search *search, const struct hosts *hosts, int answers)
{
    array_each(pattern, hosts)
        try_name(search, pattern->name, answers);
}

static bool has_wildcard(const struct hosts *hosts)
{
    array_each(pattern, hosts) {
        if (pattern->name && !host_is_literal(pattern->name))
            return true;
    }
    return false;
}

/*
 * Runs in the resolver's process, and looks up each allowed name. A wildcard cannot be looked up,
 * so likely names are tried against it: the homes of credentials, and each peer's reverse DNS name.
 * An address's owner chooses its reverse name, so that name counts only if it resolves back to a
 * peer.
 */
static void try_all(const void *context, int answers)
{
    const struct peer_search *search = context;
    try_names(search, &search->rules->allow_anywhere, answers);
    if (!has_wildcard(&search->rules->allow_anywhere))
        return;
    array_each(kind, &search->rules->credentials)
        try_names(search, &kind->homes, answers);
    array_each(home, &search->rules->homes)
        try_names(search, &home->hosts, answers);
    table_each(entry, search->peers) {
        char name[DNS_NAME_MAX];
        if (!getnameinfo(table_value(entry), sizeof(struct sockaddr_storage), name, sizeof(name),
                         NULL, 0, NI_NAMEREQD))
            try_name(search, name, answers);
    }
}

void peers_find_allowed(const char *cgroup, const struct rules *rules, named_peer_list *found)
{
    _cleanup_(table_free) struct table *peers = table_new(PEERS_MAX, free);
    cgroup_each_process(cgroup, add_peers_of, peers);
    struct resolver resolver;
    if (!table_count(peers) ||
        !resolver_start(&resolver, try_all, &(struct peer_search){rules, peers}))
        return;
    for (struct named_peer peer; resolver_read(&resolver, &peer, sizeof(peer));) {
        peer.name[sizeof(peer.name) - 1] = '\0';
        *array_push(found) = peer;
    }
    resolver_stop(&resolver);
}

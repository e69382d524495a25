/*
 * The programs that sit on an enforced cgroup, and refuse connections and packets. They stay
 * attached if credtrace dies, and from then on they refuse everything.
 */
#include "enforce/allowlist.h"
#include "enforce/denial.h"
#include "enforce/hold.h"
#include "enforce/lookup.h"
#include "lib/packet.h"

#define CGROUP_DEPTH 32
#define LOOPBACK_IFINDEX 1
#define DOCKER_RESOLVER 0x7f00000b /* 127.0.0.11 */
#define SYN_ACK 0x12
#define LAST_WIRE_PROTOCOL 255
#define IPV6_HEADER 40
#define TCP_SEQUENCE_AT 4
#define SEND_BUFFER_MAX (1 << 30) /* sequence numbers wrap, and TCP's window is never wider */

/* Present for an accepted socket that found no room among the holds, and so must never send. */
struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, u32);
} refused_sockets SEC(".maps");

/*
 * The cookie of the network namespace of the subject's socket. This and is_member() take the socket
 * from the scratch, where the verifier forgets that it is a pointer that may not be followed.
 */
__noinline u64 subject_netns(struct hook_scratch *s)
{
    const struct sock *sock = s ? (const void *)s->subject.sock : NULL;
    return BPF_CORE_READ(sock, __sk_common.skc_net.net, net_cookie);
}

/* Whether a list allows a peer, by its address or by a name that was resolved in this namespace. */
__noinline bool list_allows(u32 list, const struct endpoint *peer, u64 netns)
{
    if (!peer)
        return false;
    struct opened_address exact = {*peer, netns, list}, any_port = exact;
    any_port.peer.port = 0;
    return bpf_map_lookup_elem(&opened, &any_port) || bpf_map_lookup_elem(&opened, &exact) ||
           in_networks(&allowed_networks, list, peer, 0) ||
           in_networks(&allowed_networks, list, peer, peer->port);
}

__noinline bool lists_allow(u64 cgroup, const struct endpoint *peer, u64 netns)
{
    if (list_allows(COMMON_LIST, peer, netns))
        return true;
    const struct own_lists *own = bpf_map_lookup_elem(&container_lists, &cgroup);
    for (int i = 0; own && i < OWN_LISTS_MAX && own->ids[i]; i++) {
        if (list_allows(own->ids[i], peer, netns))
            return true;
    }
    return false;
}

SHARED_INLINE bool is_allowed(struct hook_scratch *s, const struct bpf_sock *sock, u64 cgroup,
                              const struct endpoint *peer)
{
    s->subject.sock = (u64)sock;
    return lists_allow(cgroup, peer, subject_netns(s)) || bpf_map_lookup_elem(&resolvers, peer);
}

/* A dry run judges and reports as enforcement does, and then lets everything pass. */
SHARED_INLINE int carry_out(int verdict)
{
    return settings.dry_run ? PACKET_PASS : verdict;
}

/* Whether the subject's socket was made in the enforced cgroup. */
__noinline bool is_member(struct hook_scratch *s)
{
    const struct sock *sock = s ? (const void *)s->subject.sock : NULL;
    const struct cgroup *cgroup = BPF_CORE_READ(sock, sk_cgrp_data.cgroup);
    for (int i = 0; cgroup && i < CGROUP_DEPTH; i++) {
        if (BPF_CORE_READ(cgroup, kn, id) == settings.enforced_cgroup)
            return true;
        cgroup = (const void *)BPF_CORE_READ(cgroup, self.parent);
    }
    return false;
}

/* Whether a local packet goes to a socket of the cgroup, or to a port where nothing listens. */
SHARED_INLINE bool stays_inside(void *context, struct hook_scratch *s, const struct packet *packet)
{
    const struct endpoint *from = &packet->source, *to = &packet->destination;
    struct bpf_sock_tuple tuple = {};
    u32 size = sizeof(tuple.ipv6);
    if (endpoint_is_v4(to)) {
        size = sizeof(tuple.ipv4);
        __builtin_memcpy(&tuple.ipv4.saddr, from->address + 12, 4);
        __builtin_memcpy(&tuple.ipv4.daddr, to->address + 12, 4);
        tuple.ipv4.sport = bpf_htons(from->port);
        tuple.ipv4.dport = bpf_htons(to->port);
    } else {
        __builtin_memcpy(tuple.ipv6.saddr, from->address, 16);
        __builtin_memcpy(tuple.ipv6.daddr, to->address, 16);
        tuple.ipv6.sport = bpf_htons(from->port);
        tuple.ipv6.dport = bpf_htons(to->port);
    }

    struct bpf_sock *peer = packet->protocol == IPPROTO_TCP
                                ? bpf_sk_lookup_tcp(context, &tuple, size, BPF_F_CURRENT_NETNS, 0)
                                : bpf_sk_lookup_udp(context, &tuple, size, BPF_F_CURRENT_NETNS, 0);
    if (!peer)
        return true;
    s->subject.sock = (u64)peer;
    bool member = is_member(s);
    bpf_sk_release(peer);
    return member;
}

/* Records the denial of a packet. s->spare has the name of a DNS query, or is empty. */
SHARED_INLINE int deny(struct hook_scratch *s, u64 cookie, u64 cgroup, const struct packet *packet)
{
    struct denial *denial = (void *)s->data;
    denial->peer = packet->destination;
    denial->time = bpf_ktime_get_boot_ns();
    denial->cgroup = cgroup;
    denial->start = denial->pid = denial->netns = 0;
    denial->kind = packet->protocol == IPPROTO_TCP ? CHANNEL_TCP : CHANNEL_UDP;
    denial->flags = (packet->tcp_flags & SYN_ACK) == SYN_ACK ? EVENT_ACCEPTED : 0;
    __builtin_memcpy((u64 *)denial->name, (const u64 *)s->spare, sizeof(denial->name));
    add_denial(cookie, denial);
    /* In a dry run the connection goes on, and its later packets must not be reported too. */
    if (settings.dry_run && packet->protocol == IPPROTO_TCP)
        cut_socket(cookie);
    return PACKET_DROP;
}

/*
 * A TCP connection is refused here, since dropping its SYN would leave the caller waiting.
 * Connecting a datagram socket sends nothing, so that is allowed.
 */
SHARED_INLINE int judge_connect(struct bpf_sock_addr *call, struct packet *packet)
{
    struct endpoint *peer = &packet->destination;
    u64 cookie = bpf_get_socket_cookie(call);
    peer->port = bpf_ntohs(call->user_port);
    packet->protocol = IPPROTO_TCP;
    if (shared.unsupervised)
        return PACKET_DROP;
    if (call->type != SOCK_STREAM)
        return PACKET_PASS;

    _released_ struct hook_scratch *s = scratch_acquire();
    if (!s)
        return PACKET_DROP;
    if (is_allowed(s, call->sk, bpf_get_current_cgroup_id(), peer) ||
        ((endpoint_is_loopback(peer) || endpoint_is_wildcard(peer)) &&
         stays_inside(call, s, packet)))
        return PACKET_PASS;
    s->spare[0] = '\0';
    return deny(s, cookie, bpf_get_current_cgroup_id(), packet);
}

SEC("cgroup/connect4")
int enforce_connect4(struct bpf_sock_addr *call)
{
    struct packet packet = {};
    endpoint_set_v4(&packet.destination, call->user_ip4);
    return carry_out(judge_connect(call, &packet));
}

SEC("cgroup/connect6")
int enforce_connect6(struct bpf_sock_addr *call)
{
    struct packet packet = {};
    u32 *address = (u32 *)packet.destination.address;
    address[0] = call->user_ip6[0];
    address[1] = call->user_ip6[1];
    address[2] = call->user_ip6[2];
    address[3] = call->user_ip6[3];
    return carry_out(judge_connect(call, &packet));
}

/* The interface is tested too, since any process may bind an IPv6 socket to its peer's address. */
SHARED_INLINE bool reaches_own_socket(struct __sk_buff *skb, struct hook_scratch *s,
                                      const struct packet *packet)
{
    const struct endpoint *peer = &packet->destination;
    struct bpf_sock *sock = skb->sk ? bpf_sk_fullsock(skb->sk) : NULL;
    return peer->port && !(sock && sock->type == SOCK_RAW) && skb->ifindex == LOOPBACK_IFINDEX &&
           (endpoint_is_loopback(peer) || endpoint_same_address(peer, &packet->source)) &&
           stays_inside(skb, s, packet);
}

/* NULL if the map of holds was full. A socket that is older than the watch gets its entry here. */
SHARED_INLINE struct hold_state *hold_of(struct __sk_buff *skb, u64 cookie)
{
    struct bpf_sock *sock = skb->sk ? bpf_sk_fullsock(skb->sk) : NULL;
    if (!sock || bpf_sk_storage_get(&refused_sockets, sock, NULL, 0))
        return NULL;
    return add_hold(cookie, (u64)sock, true);
}

/* Whether a TCP segment ends before the socket's last checkpoint that has been released. */
SHARED_INLINE bool was_judged(struct __sk_buff *skb, const struct packet *packet,
                              const volatile struct hold_state *hold)
{
    union checkpoint limit = {hold->next.word};
    if (limit.hold > hold->released)
        limit.word = hold->reached.word;
    u8 version;
    u32 sequence;
    if (packet->protocol != IPPROTO_TCP || !limit.word || limit.hold > hold->released ||
        bpf_skb_load_bytes(skb, 0, &version, 1))
        return false;
    u32 header = version >> 4 == 4 ? (version & 0xf) * 4 : IPV6_HEADER;
    if (bpf_skb_load_bytes(skb, header + TCP_SEQUENCE_AT, &sequence, sizeof(sequence)))
        return false;
    return limit.sequence - (bpf_ntohl(sequence) + skb->len - packet->payload) < SEND_BUFFER_MAX;
}

/*
 * With only_if_firm, holds that are mere precautions do not count. That is for a DNS query whose
 * name is allowed, and has no room for a secret.
 */
SHARED_INLINE bool is_held(const volatile struct hold_state *hold, bool only_if_firm)
{
    u64 until = hold->unscanned_until;
    return (only_if_firm ? hold->firm : hold->taken) > hold->released ||
           (until && bpf_ktime_get_boot_ns() < until);
}

SHARED_INLINE bool must_wait(struct __sk_buff *skb, const struct packet *packet,
                             struct hold_state *hold, bool only_if_firm)
{
    if (hold->cut || !is_held(hold, only_if_firm))
        return hold->cut;
    if (packet->protocol != IPPROTO_TCP)
        return true;
    /* Note the stall before looking again. Otherwise a release in between would not push. */
    __sync_lock_test_and_set(&hold->stall, STALL_HELD);
    return is_held(hold, only_if_firm) && !was_judged(skb, packet, hold);
}

/*
 * Docker's resolver listens on a random port, to which a NAT rule in the container sends port 53.
 * That has happened by the time a packet gets here.
 */
SHARED_INLINE void undo_docker_nat(struct endpoint *peer)
{
    struct endpoint resolver = {.port = DNS_PORT};
    endpoint_set_v4(&resolver, bpf_htonl(DOCKER_RESOLVER));
    if (endpoint_same_address(peer, &resolver))
        peer->port = DNS_PORT;
}

SHARED_INLINE int judge_packet(struct __sk_buff *skb)
{
    struct packet packet;
    _released_ struct hook_scratch *s = scratch_acquire();
    if (!s || shared.unsupervised || !parse_packet(skb, &packet))
        return PACKET_DROP;
    u64 cookie = bpf_get_socket_cookie(skb), cgroup = bpf_skb_cgroup_id(skb);
    struct hold_state *hold = hold_of(skb, cookie);
    if (settings.dry_run && hold && hold->cut)
        return PACKET_DROP;
    undo_docker_nat(&packet.destination);
    bool older = hold && hold->older;
    const struct endpoint *peer = &packet.destination;
    s->spare[0] = '\0';
    if (!is_allowed(s, skb->sk, cgroup, peer) && !(older && lists_allow(cgroup, peer, 0)) &&
        !reaches_own_socket(skb, s, &packet)) {
        /* The allowlist lacks the hosts files until the survey is done, so report nothing yet. */
        if (older && !shared.survey_done)
            return PACKET_DROP;
        return deny(s, cookie, cgroup, &packet);
    }
    bool stream = packet.protocol == IPPROTO_TCP;
    if (stream && skb->len <= packet.payload)
        return PACKET_PASS;

    enum query_verdict query = QUERY_COULD_LEAK;
    if (peer->port == DNS_PORT) {
        /* A segmented datagram is several queries that look like one. */
        bool whole = (stream || !skb->gso_size) && skb->len - packet.payload <= CHUNK;
        u64 len = whole ? load_payload(skb, &packet, s) : 0;
        query = len ? judge_queries(s, len, stream, cgroup) : QUERY_DENIED;
    }
    if (query == QUERY_DENIED || !hold)
        return deny(s, cookie, cgroup, &packet);
    return must_wait(skb, &packet, hold, query == QUERY_ALLOWED) ? PACKET_DROP : PACKET_PASS;
}

SEC("cgroup_skb/egress")
int enforce_egress(struct __sk_buff *skb)
{
    return carry_out(judge_packet(skb));
}

/* An answer is read as a packet, so that its addresses are open before the client has it. */
SEC("cgroup_skb/ingress")
int enforce_ingress(struct __sk_buff *skb)
{
    struct packet packet;
    if (!parse_packet(skb, &packet) || packet.source.port != DNS_PORT ||
        !bpf_map_lookup_elem(&resolvers, &packet.source))
        return PACKET_PASS;
    _released_ struct hook_scratch *s = scratch_acquire();
    u64 len = s ? load_payload(skb, &packet, s) : 0;
    if (!s || !len)
        return PACKET_PASS;
    s->subject.sock = (u64)skb->sk;
    open_answers(s, len, packet.protocol == IPPROTO_TCP, subject_netns(s));
    return PACKET_PASS;
}

/*
 * MPTCP and SMC send through inner sockets, which a hold would miss. Programs fall back to TCP
 * without them.
 */
SEC("cgroup/sock_create")
int enforce_create(struct bpf_sock *sock)
{
    bool can_hold = sock->protocol <= LAST_WIRE_PROTOCOL &&
                    add_hold(bpf_get_socket_cookie(sock), (u64)sock, false);
    return carry_out(can_hold ? PACKET_PASS : PACKET_DROP);
}

SEC("sockops")
int enforce_accept(struct bpf_sock_ops *call)
{
    struct bpf_sock *sock = call->sk;
    if (call->op == BPF_SOCK_OPS_PASSIVE_ESTABLISHED_CB && sock &&
        !add_hold(bpf_get_socket_cookie(call), (u64)sock, false))
        bpf_sk_storage_get(&refused_sockets, sock, NULL, BPF_SK_STORAGE_GET_F_CREATE);
    return PACKET_PASS;
}

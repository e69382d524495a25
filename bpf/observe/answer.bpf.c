/*
 * Whether a DNS answer is the resolver's. A read cannot tell: the process owns the memory that it
 * fills, and a datagram socket can be connected to the resolver after another's datagram has come.
 */
#include "lib/packet.h"

static long digest_word(u32 index, struct loop *loop)
{
    struct work *w = loop->w;
    u64 word = *(const u64 *)(w->data + at_most(index, CHUNK / 8) * 8);
    w->digest = mix(mix(w->digest, word), shared.answer_key);
    return LOOP_ON;
}

/* Works out w->digest from the event's peer and w->len bytes of w->data. */
__noinline int digest_answer(struct work *w)
{
    if (!w)
        return 0;
    struct loop loop = {.w = w};
    const u64 *sender = (const u64 *)w->event.write.channel.peer.address;
    __builtin_memset(w->data + at_most(w->len, CHUNK), 0, 8);
    w->digest = mix(mix(mix(shared.answer_key, sender[0]), sender[1]), w->len);
    bpf_loop((w->len + 7) / 8, digest_word, &loop, 0);
    return 0;
}

SEC("cgroup_skb/ingress")
int note_answer(struct __sk_buff *skb)
{
    struct packet packet;
    if (!parse_packet(skb, &packet) || packet.protocol != IPPROTO_UDP ||
        packet.source.port != DNS_PORT)
        return PACKET_PASS;
    _released_ struct work *w = work_acquire();
    if (!w || !load_payload(skb, &packet, w))
        return PACKET_PASS;

    w->event.write.channel.peer = packet.source;
    digest_answer(w);
    u64 key = w->digest;
    bpf_map_update_elem(&answers, &key, &(u8){1}, BPF_ANY);
    return PACKET_PASS;
}

/* Asks about w->len bytes of w->data. Where packets are not seen, the read has to be believed. */
__noinline int is_real_answer(struct work *w)
{
    if (!w || !shared.answer_key || bpf_current_task_under_cgroup(&watched_cgroup, 0) != 1)
        return true;
    digest_answer(w);
    u64 key = w->digest;
    if (bpf_map_lookup_elem(&answers, &key))
        return true;
    if (has_overflowed(&answers))
        count_loss(LOSS_ANSWER_TABLE);
    return false;
}

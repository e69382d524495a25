/* The programs that see a watched cgroup's packets, with or without enforcement. */
#include "lib/packet.h"
#include "observe/answer.h"

/* Enough to read a large executable from a slow disk. */
#define INSPECTION_TIMEOUT (5 * NSEC_PER_SEC)

SEC("cgroup_skb/ingress")
int note_answer(struct __sk_buff *skb)
{
    struct packet packet;
    if (!parse_packet(skb, &packet) || packet.protocol != IPPROTO_UDP ||
        packet.source.port != DNS_PORT)
        return PACKET_PASS;
    _released_ struct hook_scratch *s = scratch_acquire();
    u64 len = s ? load_payload(skb, &packet, s) : 0;
    if (!s || !len)
        return PACKET_PASS;
    s->event.write.channel.peer = packet.source;
    remember_answer(s, len);
    return PACKET_PASS;
}

/*
 * A program can finish a handshake and send before user space has found its TLS library. So a
 * ClientHello is dropped while new code is being inspected, and TCP sends it again in 200 ms.
 */
SEC("cgroup_skb/egress")
int hold_client_hello(struct __sk_buff *skb)
{
    if (!is_pending(&shared.inspections))
        return PACKET_PASS;
    const struct inspection_request *request = last_inspection_of(bpf_skb_cgroup_id(skb));
    if (request->number <= shared.inspections.consumed ||
        bpf_ktime_get_boot_ns() - request->time > INSPECTION_TIMEOUT)
        return PACKET_PASS;

    struct packet packet;
    u8 start[TLS_HEADER + 1];
    if (!parse_packet(skb, &packet) || packet.protocol != IPPROTO_TCP ||
        bpf_skb_load_bytes(skb, packet.payload, start, sizeof(start)))
        return PACKET_PASS;
    return tls_is_client_hello(start, sizeof(start)) ? PACKET_DROP : PACKET_PASS;
}

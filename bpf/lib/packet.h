/* The headers of an IP packet, for the programs that sit on a cgroup. */
#pragma once

#include "endpoints.h"
#include "lib/scratch.h"
#include "wire.h"

#define PACKET_DROP 0
#define PACKET_PASS 1

struct packet {
    struct endpoint source;
    struct endpoint destination;
    u32 payload; /* its offset */
    u8 protocol;
    u8 tcp_flags;
};

SHARED_INLINE void load_v4(struct __sk_buff *skb, u32 at, struct endpoint *endpoint)
{
    endpoint->address[10] = endpoint->address[11] = 0xff;
    bpf_skb_load_bytes(skb, at, endpoint->address + 12, 4);
}

/* Ports and payload are filled in only for TCP and UDP that follow the IP header directly. */
SHARED_INLINE bool parse_packet(struct __sk_buff *skb, struct packet *packet)
{
    u8 header[14];
    *packet = (struct packet){};
    if (bpf_skb_load_bytes(skb, 0, header, 10))
        return false;

    if (header[0] >> 4 == 4) {
        packet->protocol = header[9];
        packet->payload = (header[0] & 0xf) * 4;
        load_v4(skb, 12, &packet->source);
        load_v4(skb, 16, &packet->destination);
    } else {
        packet->protocol = header[6];
        packet->payload = 40;
        bpf_skb_load_bytes(skb, 8, packet->source.address, 16);
        bpf_skb_load_bytes(skb, 24, packet->destination.address, 16);
    }

    if (packet->protocol == IPPROTO_UDP && !bpf_skb_load_bytes(skb, packet->payload, header, 8)) {
        packet->payload += 8;
    } else if (packet->protocol == IPPROTO_TCP &&
               !bpf_skb_load_bytes(skb, packet->payload, header, 14)) {
        packet->payload += (header[12] >> 4) * 4;
        packet->tcp_flags = header[13];
    } else {
        return true;
    }
    packet->source.port = header[0] << 8 | header[1];
    packet->destination.port = header[2] << 8 | header[3];
    return true;
}

/* Copies the payload to s->data, as far as it fits. Returns how many bytes that was. */
SHARED_INLINE u64 load_payload(struct __sk_buff *skb, const struct packet *packet,
                               struct hook_scratch *s)
{
    u64 len = at_most(skb->len - packet->payload, CHUNK);
    if (!len || bpf_skb_load_bytes(skb, packet->payload, s->data, at_most(len - 1, CHUNK - 1) + 1))
        return 0;
    return len;
}

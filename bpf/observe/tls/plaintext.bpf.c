/*
 * The probe on TLS libraries, and the way of their plaintext to user space.
 *
 * There are no return probes. They crash Go, programs that switch stacks, and on some kernels
 * programs under a seccomp filter, and a probe on a library touches unwatched programs too.
 */
#include "hooks/arch.h"
#include "lib/packet.h"
#include "observe/tls/session.h"

/* Enough to read a large executable from a slow disk. */
#define INSPECTION_PATIENCE (5 * NSEC_PER_SEC)

/* Sends the plaintext under the cursor, whose place in the session's stream is offset. */
__noinline int send_plaintext(struct work *w, struct process *p, struct stream *stream, u64 offset)
{
    if (!w || !p || !stream)
        return 0;
    u64 length = w->cursor.left;
    event_begin(w, EVENT_WRITE);
    w->event.flags = EVENT_PLAINTEXT;
    w->event.write.session = stream->session.id;
    w->event.write.length = length;
    w->reported = false;

    stream->offset = offset;
    send_stream(w, p, stream);
    stream->offset = offset + length;
    if (w->reported)
        stream->session.waiting = true;
    if (w->cursor.faulted)
        count_loss(LOSS_UNREADABLE);
    return 0;
}

SHARED_INLINE void load_go_call(struct work *w, const struct pt_regs *regs)
{
    u64 *args = probed_call(w)->args;
    args[0] = GO_ARG0(regs);
    args[1] = GO_ARG1(regs);
    args[2] = GO_ARG2(regs);
    w->goroutine = GOROUTINE(regs);
}

SHARED_INLINE void end_session(const struct process *p, u64 address)
{
    struct stream *stream = find_session(p, address);
    if (stream)
        stream->session.ended = true;
}

SEC("uprobe")
int on_tls_write(struct pt_regs *regs)
{
    struct process *p = watched_process();
    _released_ struct work *w = p ? work_acquire() : NULL;
    if (!w)
        return 0;

    enum probe_type type = bpf_get_attach_cookie(regs);
    u64 *args = probed_call(w)->args;
    if (type == PROBE_WRITE_GO)
        load_go_call(w, regs);
    else
        c_args(regs, args, C_ARGS_MAX);
    if (type == PROBE_WRITE_INT)
        args[2] = (s32)args[2];

    if (type == PROBE_FREE)
        end_session(p, args[0]);
    else if (type == PROBE_WRITE || type == PROBE_WRITE_INT || type == PROBE_WRITE_GO)
        on_plaintext_call(w, p, type == PROBE_WRITE_GO);
    else
        on_seal(w, p, type);
    return 0;
}

/*
 * A program can finish a handshake and send before user space has found its TLS library. So a
 * ClientHello is dropped while new code is being inspected, and TCP sends it again in 200 ms.
 */
SEC("cgroup_skb/egress")
int hold_client_hello(struct __sk_buff *skb)
{
    if (!is_owed(&shared.inspections) ||
        bpf_ktime_get_boot_ns() - shared.inspection_time > INSPECTION_PATIENCE)
        return PACKET_PASS;

    struct packet packet;
    u8 start[TLS_HEADER + 1];
    if (!parse_packet(skb, &packet) || packet.protocol != IPPROTO_TCP ||
        bpf_skb_load_bytes(skb, packet.payload, start, sizeof(start)))
        return PACKET_PASS;
    return is_client_hello(start, sizeof(start)) ? PACKET_DROP : PACKET_PASS;
}

/*
 * TLS plaintext, and the socket that it leaves by.
 *
 * Not every library tells which descriptor a session uses, so plaintext is tied to the next socket
 * write of the same thread or goroutine. There are no return probes, which crash Go programs.
 */
#include "arch.h"
#include "packet.h"
#include "task.h"

#define RECORD_MAX (16 << 10)
#define PARKED_OF_A_LENGTH 16

SHARED_INLINE u64 caller_key(const struct process *p, bool go, u64 goroutine)
{
    return mix(p->serial, go ? goroutine : (u32)bpf_get_current_pid_tgid());
}

/*
 * A library that took only part of a long buffer is offered the rest, and one that would have
 * blocked is offered the same again. Neither is new to the stream.
 */
SHARED_INLINE bool is_offered_again(const struct stream *stream, u64 end, u64 length, u64 head)
{
    if (end == stream->session.end && length < stream->session.length)
        return stream->session.length > RECORD_MAX;
    return !stream->session.flushed && length == stream->session.length &&
           head == stream->session.head;
}

SHARED_INLINE void send_plaintext(struct work *w, struct process *p, u64 session, u64 bytes,
                                  u64 length)
{
    struct channel_id id = session_id(p, session);
    struct stream *stream = find_stream(&connections, &id);
    if (!stream)
        return;

    u64 head = 0;
    bpf_probe_read_user(&head, at_most(length, sizeof(head)), (const void *)bytes);
    bool again = is_offered_again(stream, bytes + length, length, head);
    u64 end_offset = stream->offset + (again ? 0 : length);
    stream->offset = end_offset - length;
    stream->session.end = bytes + length;
    stream->session.length = length;
    stream->session.head = head;
    stream->session.flushed = false;

    event_begin(w, EVENT_WRITE);
    w->event.flags = EVENT_PLAINTEXT;
    w->event.write.session = session;
    w->event.write.length = length;
    w->cursor = (struct cursor){.base = bytes, .left = length};
    w->cursor.limit = again ? min(length, RECORD_MAX) : length;
    w->reported = false;
    send_stream(w, p, stream);

    stream->offset = end_offset;
    stream->session.waiting |= w->reported;
    if (w->cursor.faulted)
        count_loss(LOSS_UNREADABLE);
}

/* Node holds a record back while an earlier write to its socket is under way. */
__noinline int park_plaintext(u64 caller, u64 session)
{
    const struct last_plaintext *last = bpf_map_lookup_elem(&last_plaintexts, &caller);
    if (!last || last->session == session)
        return 0;
    for (u64 turn = 0; turn < PARKED_OF_A_LENGTH; turn++) {
        u64 key = mix(mix(caller, last->length), turn);
        const struct last_plaintext *old = bpf_map_lookup_elem(&parked_plaintexts, &key);
        if (!old || old->time + TLS_PARKED_FOR < last->time)
            return bpf_map_update_elem(&parked_plaintexts, &key, last, BPF_ANY) != 0;
    }
    return 0;
}

/* Puts in w->session a parked one that has this length, and is the known one if there is any. */
__noinline int unpark_plaintext(struct work *w, u64 caller, u64 length, u64 known)
{
    for (u64 turn = 0; w && turn < PARKED_OF_A_LENGTH; turn++) {
        u64 key = mix(mix(caller, length), turn);
        const struct last_plaintext *parked = bpf_map_lookup_elem(&parked_plaintexts, &key);
        if (!parked || (known && parked->session != known) ||
            parked->time + TLS_PARKED_FOR < bpf_ktime_get_boot_ns())
            continue;
        w->session = parked->session;
        bpf_map_delete_elem(&parked_plaintexts, &key);
        return true;
    }
    return false;
}

SEC("uprobe")
int on_tls_write(struct pt_regs *regs)
{
    struct process *p = watched_process();
    _released_ struct work *w = p ? work_acquire() : NULL;
    if (!w)
        return 0;

    enum probe_type type = bpf_get_attach_cookie(regs);
    bool go = type == PROBE_WRITE_GO;
    u64 session = go ? GO_ARG0(regs) : C_ARG0(regs);
    u64 bytes = go ? GO_ARG1(regs) : C_ARG1(regs);
    s64 length = go ? GO_ARG2(regs) : C_ARG2(regs);
    if (type == PROBE_WRITE_INT)
        length = (s32)length;
    if (length <= 0)
        return 0;

    u64 caller = caller_key(p, go, GOROUTINE(regs));
    struct last_plaintext last = {
        .time = bpf_ktime_get_boot_ns(), .session = session, .length = length};
    park_plaintext(caller, session);
    bpf_map_update_elem(&last_plaintexts, &caller, &last, BPF_ANY);
    p->tls.uses_tls = true;
    p->tls.uses_go_tls |= go;
    send_plaintext(w, p, session, bytes, length);
    return 0;
}

/* The session whose plaintext this write is long enough to carry, or 0. */
SHARED_INLINE u64 claim_plaintext(struct work *w, const struct process *p, u64 known)
{
    u64 caller = caller_key(p, p->tls.uses_go_tls, w->goroutine);
    if (!p->tls.uses_tls)
        return 0;
    struct last_plaintext *last = bpf_map_lookup_elem(&last_plaintexts, &caller);
    u64 size = chunk_of(w)[3] << 8 | chunk_of(w)[4];
    if (!(known && last && last->session == known) &&
        (unpark_plaintext(w, caller, size - TLS13_OVERHEAD, known) ||
         unpark_plaintext(w, caller, size - TLS12_OVERHEAD, known)))
        return w->session;
    if (!last)
        return 0;

    u64 session = last->session;
    bool fits = w->event.write.length >= min(last->length, TLS_SMALLEST_FULL_RECORD);
    if (known ? known != session : !fits)
        return 0;
    bpf_map_delete_elem(&last_plaintexts, &caller);
    return session;
}

/*
 * Looks at the first chunk of a write to a TCP socket. Gives the event a session if user space
 * needs to know that this is its socket, or EVENT_OPAQUE if the records' plaintext was not seen.
 */
__noinline int follow_tls(struct work *w, struct process *p, struct stream *stream)
{
    if (!w || !p || !stream)
        return 0;
    const u8 *bytes = chunk_of(w);
    bool record = w->len > TLS_HEADER && bytes[1] == 3 &&
                  (bytes[0] == TLS_RECORD_DATA || bytes[0] == TLS_RECORD_CHANGE_CIPHER);
    u64 known = stream->socket.session;
    u64 claimed = record ? claim_plaintext(w, p, known) : 0;

    w->session = stream->socket.session = known ?: claimed;
    if (w->session) {
        struct channel_id id = session_id(p, w->session);
        struct stream *plaintext = bpf_map_lookup_elem(&connections, &id);
        if (!known || (plaintext && plaintext->session.waiting))
            w->event.write.session = w->session;
        if (plaintext)
            plaintext->session.waiting = false;
    } else if (record && stream->protocol == STREAM_TLS &&
               stream->socket.unread <= TLS_HANDSHAKE_TAIL) {
        stream->socket.unread += w->event.write.length;
        if (stream->socket.unread > TLS_HANDSHAKE_TAIL)
            w->event.flags |= EVENT_OPAQUE;
    }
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
        bpf_ktime_get_boot_ns() - shared.inspection_time > NSEC_PER_SEC)
        return PACKET_PASS;

    struct packet packet;
    u8 start[TLS_HEADER + 1];
    if (!parse_packet(skb, &packet) || packet.protocol != IPPROTO_TCP ||
        bpf_skb_load_bytes(skb, packet.payload, start, sizeof(start)))
        return PACKET_PASS;
    return is_client_hello(start, sizeof(start)) ? PACKET_DROP : PACKET_PASS;
}

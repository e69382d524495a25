/* See hold.h. */
#include "enforce/hold.h"

#include "enforce/denial.h"
#include "lib/task.h"

#define TCP_NODELAY 1

/* Only a socket that is older than the watch can lack its entry here and still send. */
SHARED_INLINE struct hold_state *find_hold(struct hook_scratch *s)
{
    u64 cookie = find_cookie(s);
    return cookie ? add_hold(cookie, s->subject.sock, true) : NULL;
}

/*
 * Records that the holds so far cover every byte that the socket has accepted. That is not so if a
 * write has handed over bytes that are still to be scanned. Another thread may be writing, so the
 * sequence number must be read before unscanned_until.
 */
SHARED_INLINE void add_checkpoint(const struct hook_scratch *s, volatile struct hold_state *hold)
{
    const struct tcp_sock *tcp = (const void *)s->subject.sock;
    const struct sock *sock = (const void *)s->subject.sock;
    union checkpoint last = {hold->next.word}, next = {};
    if (s->event.write.channel.kind != CHANNEL_TCP || last.hold > hold->released)
        return;

    bool returned = s->op.flags & OP_RETURNED;
    u8 state = BPF_CORE_READ(sock, __sk_common.skc_state);
    u32 sequence = BPF_CORE_READ(tcp, write_seq);
    if ((state == TCP_ESTABLISHED || state == TCP_CLOSE_WAIT) && !returned &&
        !hold->unscanned_until)
        next = (union checkpoint){.hold = hold->taken, .sequence = sequence};
    else if (!is_released(hold) && returned)
        return;
    hold->reached.word = last.word;
    hold->next.word = next.word;
}

__noinline int hold_socket(struct hook_scratch *s, bool firm)
{
    struct hold_state *hold = s ? find_hold(s) : NULL;
    if (!hold)
        return 0;
    add_checkpoint(s, hold);
    s->event.write.hold = __sync_fetch_and_add(&hold->taken, 1) + 1;
    if (firm)
        hold->firm = s->event.write.hold;
    return 0;
}

__noinline int hold_unscanned(struct hook_scratch *s, u64 until)
{
    struct hold_state *hold = s ? find_hold(s) : NULL;
    if (!hold)
        return 0;
    if (until)
        add_checkpoint(s, hold);
    __sync_lock_test_and_set(&hold->unscanned_until, until);

    /* If user space has released every hold already, no release is left to push the socket. */
    if (!is_released(hold) || !end_stall(hold))
        return 0;
    const struct write_event *write = &s->event.write;
    u32 pid = process_pid(current_task());
    struct push push = {write->cookie, pid, write->fd, write->channel.netns, 0};
    if (bpf_ringbuf_output(current_queue(), &push, sizeof(push), BPF_RB_FORCE_WAKEUP))
        count_loss(LOSS_MINOR_EVENT);
    return 0;
}

__noinline bool release_holds(u64 cookie, u32 number)
{
    struct hold_state *hold = bpf_map_lookup_elem(&holds, &cookie);
    if (!hold || hold->cut || number <= hold->released)
        return false;
    u32 before = __sync_lock_test_and_set(&hold->released, number);
    /* Since the line above, a hook may have moved the next checkpoint to reached. */
    u32 next = hold->next.hold, reached = hold->reached.hold;
    bool passed_checkpoint = (before < next && next <= number) || before < reached;
    return (passed_checkpoint || number >= hold->taken) && end_stall(hold);
}

__noinline int deny_socket(struct hook_scratch *s, u32 pid, u64 start)
{
    struct hold_state *hold = s ? find_hold(s) : NULL;
    struct hook_scratch *mapped = hold ? scratch_in_map(s) : NULL;
    if (!mapped)
        return 0;
    hold->cut = true;

    const struct channel *channel = &s->event.write.channel;
    struct denial *denial = (void *)mapped->spare;
    denial->peer = channel->peer;
    denial->time = bpf_ktime_get_boot_ns();
    denial->cgroup = bpf_get_current_cgroup_id();
    denial->start = start;
    denial->pid = pid;
    denial->netns = channel->netns;
    denial->kind = channel->kind;
    denial->flags = s->event.flags & EVENT_ACCEPTED;
    denial->name[0] = '\0';
    add_denial(s->event.write.cookie, denial);
    return 0;
}

/*
 * Pushes the released sockets of one network namespace, for which user space has no descriptor:
 * their writers have closed them. Setting TCP_NODELAY makes TCP send, from Linux 6.1 on.
 */
SEC("iter/tcp")
int push_released(struct bpf_iter__tcp *context)
{
    struct sock_common *common = context->sk_common;
    if (!common)
        return 0;
    u64 cookie = common->skc_cookie.counter;
    struct hold_state *hold = bpf_map_lookup_elem(&holds, &cookie);
    struct tcp_sock *tcp = hold ? bpf_skc_to_tcp_sock(common) : NULL;
    int on = 1, before;
    if (!tcp ||
        __sync_val_compare_and_swap(&hold->stall, STALL_RELEASED, STALL_NONE) != STALL_RELEASED ||
        bpf_getsockopt(tcp, IPPROTO_TCP, TCP_NODELAY, &before, sizeof(before)))
        return 0;
    bpf_setsockopt(tcp, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    bpf_setsockopt(tcp, IPPROTO_TCP, TCP_NODELAY, &before, sizeof(before));
    return 0;
}

/*
 * A hook cannot fail a write, but it runs before any packet does. It holds the socket, whose
 * packets enforce.bpf.c then drops until user space has judged the event. TCP keeps their bytes.
 */
#include "enforce/enforce.h"
#include "lib/task.h"

#define TCP_NODELAY 1

/* Names the event's socket in the event. It has no cookie if it has never been enforced. */
SHARED_INLINE u64 find_cookie(struct work *w)
{
    if (!is_network(&w->event.write.channel))
        return 0;
    return w->event.write.cookie = cookie_of((const void *)w->sock);
}

/* Only a socket that is older than the watch can lack its entry here and still send. */
SHARED_INLINE struct hold *find_hold(struct work *w)
{
    u64 cookie = find_cookie(w);
    return cookie ? add_hold(cookie, w->sock, true) : NULL;
}

/*
 * Every byte that the socket has taken is covered by the holds so far, unless a write that has
 * handed over its bytes is still to be scanned. Another thread may be writing, so the order counts.
 */
SHARED_INLINE void add_checkpoint(const struct work *w, volatile struct hold *hold)
{
    const struct tcp_sock *tcp = (const void *)w->sock;
    const struct sock *sock = (const void *)w->sock;
    union checkpoint last = {hold->next.word}, next = {};
    if (w->event.write.channel.kind != CHANNEL_TCP || last.hold > hold->released)
        return;

    u8 state = BPF_CORE_READ(sock, __sk_common.skc_state);
    u32 sequence = BPF_CORE_READ(tcp, write_seq);
    if ((state == TCP_ESTABLISHED || state == TCP_CLOSE_WAIT) && !w->returning &&
        !hold->unscanned_until)
        next = (union checkpoint){.hold = hold->taken, .sequence = sequence};
    else if (!is_settled(hold) && w->returning)
        return;
    hold->reached.word = last.word;
    hold->next.word = next.word;
}

/* Call it before the event is sent, or its release could come first. */
__noinline int hold_socket(struct work *w, u32 firm)
{
    struct hold *hold = w ? find_hold(w) : NULL;
    if (!hold)
        return 0;
    add_checkpoint(w, hold);
    w->event.write.hold = __sync_fetch_and_add(&hold->taken, 1) + 1;
    if (firm)
        hold->firm = w->event.write.hold;
    return 0;
}

/* Holds the socket until then at most, for a write that is scanned on return. 0 ends that. */
__noinline int hold_unscanned(struct work *w, u64 until)
{
    struct hold *hold = w ? find_hold(w) : NULL;
    if (!hold)
        return 0;
    if (until)
        add_checkpoint(w, hold);
    __sync_lock_test_and_set(&hold->unscanned_until, until);

    /* If user space has released every hold already, no release is left to push the socket. */
    if (!is_settled(hold) || !end_stall(hold))
        return 0;
    const struct write_event *write = &w->event.write;
    u32 pid = process_pid((const void *)bpf_get_current_task());
    struct push push = {write->cookie, pid, write->fd, write->channel.netns, 0};
    return bpf_ringbuf_output(&queue, &push, sizeof(push), BPF_RB_FORCE_WAKEUP) != 0;
}

/* What nobody can judge must not leave, and its sender must hear of it. */
SHARED_INLINE void deny_socket(struct work *w, u32 pid, u64 start)
{
    struct hold *hold = find_hold(w);
    struct work *mapped = hold ? work_in_map(w) : NULL;
    if (!mapped)
        return;
    hold->cut = true;

    const struct channel *channel = &w->event.write.channel;
    struct denial *denial = (void *)mapped->slack;
    denial->peer = channel->peer;
    denial->time = bpf_ktime_get_boot_ns();
    denial->cgroup = bpf_get_current_cgroup_id();
    denial->start = start;
    denial->pid = pid;
    denial->netns = channel->netns;
    denial->kind = channel->kind;
    denial->flags = w->event.flags & EVENT_ACCEPTED;
    denial->name[0] = '\0';
    add_denial(w->event.write.cookie, denial);
}

/* The event, which holds its socket, found no room in the queue. */
__noinline int deny_unjudged(struct work *w, struct process *p)
{
    if (w && p && w->event.write.hold)
        deny_socket(w, p->pid, p->start);
    return 0;
}

/* A write is about to begin that will not be scanned: there is no room to follow its caller. */
__noinline int deny_unwatched(struct work *w)
{
    if (!w)
        return 0;
    const struct task_struct *task = (const void *)bpf_get_current_task();
    event_begin(w, EVENT_BLOCK);
    describe_channel(w, w->call == CALL_SPLICE ? w->args[2] : w->args[0]);
    deny_socket(w, process_pid(task), BPF_CORE_READ(task, group_leader, start_boottime) / TICK_NS);
    return 0;
}

/* A call on the socket in its first argument has returned. */
__noinline int report_denial(struct work *w, struct process *p)
{
    if (!w)
        return 0;
    event_begin(w, EVENT_BLOCK);
    describe_channel(w, w->args[0]);
    u64 cookie = find_cookie(w);
    const struct denial *denial = cookie ? bpf_map_lookup_elem(&denials, &cookie) : NULL;
    if (!denial)
        return 0;
    w->event.write.channel.peer = denial->peer;
    w->event.write.error = w->result < 0 ? -w->result : 0;
    add_text(w, denial->name);
    bpf_map_delete_elem(&denials, &cookie);
    return emit(w, p, PRIORITY_NORMAL);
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
    struct hold *hold = bpf_map_lookup_elem(&holds, &cookie);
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

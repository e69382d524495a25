/* The way to user space: who gets room in the queue, and when the reader is woken. */
#include "lib/queue.h"

#include "marks.h"

#define EVENT_MAX (sizeof(struct event) + TEXT_MAX + EVENT_CONTEXT_MAX + CHUNK)
#define BURST_WINDOW (NSEC_PER_SEC / 10)
#define WAIT_FOR_ONE_CHUNK (NSEC_PER_SEC / 10)
#define WAIT_IN_ONE_CALL (2 * NSEC_PER_SEC)
#define WAIT_FOR_LEARNING (NSEC_PER_SEC / 10)
#define CROWDED_FILL 3       /* sixteenths */
#define BURST_EVENT_SIZE 512 /* a larger event counts as several */

char LICENSE[] SEC("license") = "GPL";

const volatile struct kernel_settings settings = {};
struct shared_state shared = {};

SHARED_INLINE u64 quota_index(u64 cgroup)
{
    return settings.scope == WATCH_CHILDREN ? 0 : mix(0, cgroup) % QUEUE_QUOTAS;
}

__noinline enum unlearned_reads find_unlearned_reads(struct tracked_process *p)
{
    u64 index = at_most(quota_index(bpf_get_current_cgroup_id()), QUEUE_QUOTAS - 1);
    const struct pending_count *reads = &shared.quotas[index].unlearned_reads;
    if (!p || !is_pending(reads))
        return UNLEARNED_NONE;
    return p->last_unlearned > reads->consumed ? UNLEARNED_OWN : UNLEARNED_BY_OTHERS;
}

/* The count halves in each window. Resetting it would give a steady flood a new allowance. */
SHARED_INLINE void count_burst(struct tracked_process *p, const struct event *event)
{
    u64 windows = (event->time - p->burst_began) / BURST_WINDOW;
    if (windows) {
        p->burst_began = event->time;
        p->burst_events = windows < 32 ? p->burst_events >> windows : 0;
    }
    p->burst_events += 1 + event->data_size / BURST_EVENT_SIZE;
}

/*
 * How many sixteenths of the queue each priority may fill. A flooding process gets less, even for
 * its matches, so that there is always room for the ordinary events of other processes.
 */
SHARED_INLINE u64 sixteenths_for(u64 priority, bool flooding)
{
    static const u8 calm[] = {4, 9, 11, 14, 15, 16}, flood[] = {2, 9, 10, 11, 13, 15};
    priority = at_most(priority, PRIORITY_ANSWER);
    return flooding ? flood[priority] : calm[priority];
}

/* How many sixteenths of a ring are full. */
SHARED_INLINE u64 fill_of(void *ring)
{
    return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) * 16 /
           bpf_ringbuf_query(ring, BPF_RB_RING_SIZE);
}

SHARED_INLINE bool has_room(const struct queue_quota *quota, u64 fill, u64 sixteenths)
{
    return fill < sixteenths &&
           quota->bytes.produced - quota->bytes.consumed < settings.quota_size / 16 * sixteenths;
}

struct room_wait {
    u64 deadline; /* 0 once there is room */
    u64 sixteenths;
};

static long poll_for_room(u32 index _unused_, struct room_wait *wait)
{
    u64 slot = at_most(quota_index(bpf_get_current_cgroup_id()), QUEUE_QUOTAS - 1);
    if (!has_room(&shared.quotas[slot], fill_of(current_queue()), wait->sixteenths))
        return bpf_ktime_get_boot_ns() < wait->deadline ? LOOP_ON : LOOP_DONE;
    wait->deadline = 0;
    return LOOP_DONE;
}

/*
 * One call can hand over more than the queue holds, faster than any reader could take it. A hook
 * cannot sleep, so the sender spins while the reader works on another processor. That may make no
 * room, as on a machine with one processor. Then the bytes go unread, and the process is not made
 * to wait again for a while.
 */
__noinline u64 wait_for_room(struct tracked_process *p, enum queue_priority priority, u64 deadline)
{
    u64 now = bpf_ktime_get_boot_ns();
    if (!p || now < p->no_wait_until || shared.unsupervised)
        return deadline;
    deadline = deadline ?: now + WAIT_IN_ONE_CALL;
    struct room_wait wait = {min(now + WAIT_FOR_ONE_CHUNK, deadline),
                             sixteenths_for(priority, true)};
    bpf_loop(LOOP_MAX, poll_for_room, &wait, 0);
    if (wait.deadline)
        p->no_wait_until = now + WAIT_IN_ONE_CALL;
    return deadline;
}

struct learning_wait {
    u64 deadline; /* 0 once user space has caught up */
    u64 last_unlearned;
};

static long poll_for_learning(u32 index _unused_, struct learning_wait *wait)
{
    u64 slot = at_most(quota_index(bpf_get_current_cgroup_id()), QUEUE_QUOTAS - 1);
    if (wait->last_unlearned > *(const volatile u64 *)&shared.quotas[slot].unlearned_reads.consumed)
        return bpf_ktime_get_boot_ns() < wait->deadline ? LOOP_ON : LOOP_DONE;
    wait->deadline = 0;
    return LOOP_DONE;
}

__noinline int wait_until_learned(struct tracked_process *p)
{
    u64 now = bpf_ktime_get_boot_ns();
    if (!p || now < p->no_wait_until || shared.unsupervised)
        return 0;
    struct learning_wait wait = {now + WAIT_FOR_LEARNING, p->last_unlearned};
    bpf_loop(LOOP_MAX, poll_for_learning, &wait, 0);
    if (wait.deadline)
        p->no_wait_until = now + WAIT_IN_ONE_CALL;
    return 0;
}

/*
 * A wake-up costs more than an event, so most types wait for the reader's next round. So does
 * plaintext, which cannot be judged before the write to its socket, unless that will be held.
 */
SHARED_INLINE u64 wake_flag(const struct event *event, u64 fill)
{
    const u32 patient = 1 << EVENT_FORK | 1 << EVENT_ARGS | 1 << EVENT_EXIT | 1 << EVENT_CONNECT |
                        1 << EVENT_INPUT | 1 << EVENT_RESULT;
    bool can_wait = patient >> (event->type & 31) & 1 ||
                    (event->flags & EVENT_PLAINTEXT && !settings.enforced_cgroup);
    bool urgent = !can_wait || fill;
    if (urgent && shared.wake_wanted && __sync_lock_test_and_set(&shared.wake_wanted, 0))
        return BPF_RB_FORCE_WAKEUP;
    return BPF_RB_NO_WAKEUP;
}

SHARED_INLINE void count_drop(enum queue_priority priority)
{
    if (priority == PRIORITY_RACE)
        count_loss(LOSS_RACE);
    else if (priority == PRIORITY_COPY)
        count_loss(LOSS_COPY);
    else if (priority == PRIORITY_MINOR)
        count_loss(LOSS_MINOR_EVENT);
    else
        count_loss(priority == PRIORITY_MATCH ? LOSS_MATCH : LOSS_EVENT);
}

SHARED_INLINE bool enqueue(struct hook_scratch *s, struct tracked_process *p,
                           enum queue_priority priority)
{
    struct event *event = &s->event;
    event->start = p->start;
    event->cgroup = bpf_get_current_cgroup_id();
    event->pid = p->pid;
    event->key = p->key;
    event->uid = (u32)bpf_get_current_uid_gid();
    event->slot = quota_index(event->cgroup);
    event->flags |= p->by_engine ? EVENT_BY_ENGINE : 0;

    struct queue_quota *quota = &shared.quotas[at_most(event->slot, QUEUE_QUOTAS - 1)];
    void *ring = current_queue();
    u64 fill = fill_of(ring);
    if (fill >= CROWDED_FILL)
        shared.queue_is_crowded = true;
    count_burst(p, event);
    if (!has_room(quota, fill, sixteenths_for(priority, is_flooding(p))))
        return false;

    u64 text_size = at_most(event->text_size, TEXT_MAX);
    u64 size = sizeof(*event) + text_size + at_most(event->data_size, sizeof(s->data));
    char *start = s->text + at_most(TEXT_MAX - text_size, TEXT_MAX);
    bpf_probe_read_kernel(start, sizeof(*event), event);

    /* Count the event before it is queued, since user space may consume it at once. */
    u64 unlearned = (event->flags & EVENT_UNLEARNED) != 0;
    __sync_fetch_and_add(&quota->bytes.produced, size);
    __sync_fetch_and_add(&quota->unlearned_reads.produced, unlearned);
    if (bpf_ringbuf_output(ring, start, at_most(size, EVENT_MAX), wake_flag(event, fill))) {
        __sync_fetch_and_add(&quota->bytes.produced, -size);
        __sync_fetch_and_add(&quota->unlearned_reads.produced, -unlearned);
        return false;
    }
    if (unlearned)
        p->last_unlearned = quota->unlearned_reads.produced;
    return true;
}

__noinline bool emit_with_mark(struct hook_scratch *s, struct tracked_process *p,
                               enum queue_priority priority, u64 mark)
{
    if (!s || !p)
        return false;
    s->event.time = bpf_ktime_get_boot_ns();
    s->event.mark = p->mark;
    if (mark != NO_NEW_MARK)
        mark_raise(&s->event.mark, mark == FRESH_MARK ? s->event.time : mark);

    bool sent = enqueue(s, p, priority);
    if (!sent)
        count_drop(priority);
    if (mark != NO_NEW_MARK)
        p->mark = s->event.mark;
    return sent;
}

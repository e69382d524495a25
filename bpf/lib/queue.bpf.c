/* The way to user space: who gets room in the queue, and when the reader is woken. */
#include "lib/work.h"

#define BURST_WINDOW (NSEC_PER_SEC / 10)
#define WAIT_FOR_ONE_CHUNK (NSEC_PER_SEC / 10)
#define WAIT_IN_ONE_CALL (2 * NSEC_PER_SEC)
#define WAIT_FOR_SET_UP (NSEC_PER_SEC / 50)
#define BURST_EVENT_SIZE 512 /* a larger event counts as several */

char LICENSE[] SEC("license") = "GPL";

const volatile struct kernel_settings settings = {};
struct shared_state shared = {};

SHARED_INLINE u64 share_index(u64 cgroup)
{
    return settings.scope == WATCH_CHILDREN ? 0 : mix(0, cgroup) % QUEUE_QUOTAS;
}

/* Sets w->racing and w->suspect. Returns whether the process's own lesson is among those owed. */
__noinline int find_race(struct work *w, struct process *p)
{
    if (!w || !p)
        return false;
    u64 index = at_most(share_index(bpf_get_current_cgroup_id()), QUEUE_QUOTAS - 1);
    const struct pending_count *lessons = &shared.quotas[index].unlearned_reads;
    w->racing = is_owed(lessons);
    bool own = w->racing && p->last_lesson > lessons->consumed;
    w->suspect = own || (w->racing && p->mark);
    return own;
}

/* The count fades, and does not start again: a steady flood would get a new allowance each time. */
SHARED_INLINE void count_burst(struct process *p, const struct event *event)
{
    u64 windows = (event->time - p->burst_began) / BURST_WINDOW;
    if (windows) {
        p->burst_began = event->time;
        p->burst_events = windows < 32 ? p->burst_events >> windows : 0;
    }
    p->burst_events += 1 + event->data_size / BURST_EVENT_SIZE;
}

/*
 * How many sixteenths of the queue each priority may fill. A flooding process, even with its
 * matches, stops short of the room for what other processes do.
 */
SHARED_INLINE u64 sixteenths_for(u64 priority, bool flooding)
{
    static const u8 calm[] = {4, 9, 11, 14, 15, 16}, flood[] = {2, 9, 10, 11, 13, 15};
    priority = at_most(priority, PRIORITY_ANSWER);
    return flooding ? flood[priority] : calm[priority];
}

SHARED_INLINE bool has_room(const struct queue_quota *quota, u64 queued, u64 sixteenths)
{
    return queued < settings.queue_size / 16 * sixteenths &&
           quota->bytes.produced - quota->bytes.consumed < settings.quota_size / 16 * sixteenths;
}

struct wait {
    u64 deadline; /* 0 once there is room */
    u64 sixteenths;
};

static long poll_for_room(u32 index __attribute__((unused)), struct wait *wait)
{
    u64 slot = at_most(share_index(bpf_get_current_cgroup_id()), QUEUE_QUOTAS - 1);
    u64 queued = bpf_ringbuf_query(&queue, BPF_RB_AVAIL_DATA);
    if (!has_room(&shared.quotas[slot], queued, wait->sixteenths))
        return bpf_ktime_get_boot_ns() < wait->deadline ? LOOP_ON : LOOP_DONE;
    wait->deadline = 0;
    return LOOP_DONE;
}

/*
 * One call can hand over more than the queue holds, faster than any reader could take it. A hook
 * cannot sleep, so the sender spins while the reader works on another processor. If that makes no
 * room, as on a machine that has only one, the bytes go unread and the process is not kept again
 * for a while.
 */
__noinline int wait_for_room(struct work *w, struct process *p, enum priority priority)
{
    u64 now = bpf_ktime_get_boot_ns();
    if (!w || !p || now < p->no_wait_until || shared.unsupervised)
        return 0;
    w->wait_until = w->wait_until ?: now + WAIT_IN_ONE_CALL;
    struct wait wait = {min(now + WAIT_FOR_ONE_CHUNK, w->wait_until),
                        sixteenths_for(priority, true)};
    bpf_loop(LOOP_MAX, poll_for_room, &wait, 0);
    if (wait.deadline)
        p->no_wait_until = now + WAIT_IN_ONE_CALL;
    return 0;
}

struct set_up_wait {
    u64 deadline; /* 0 once the lesson has been learned */
    u64 lesson;
};

static long poll_for_set_up(u32 index __attribute__((unused)), struct set_up_wait *wait)
{
    u64 slot = at_most(share_index(bpf_get_current_cgroup_id()), QUEUE_QUOTAS - 1);
    if (wait->lesson > *(const volatile u64 *)&shared.quotas[slot].unlearned_reads.consumed)
        return bpf_ktime_get_boot_ns() < wait->deadline ? LOOP_ON : LOOP_DONE;
    wait->deadline = 0;
    return LOOP_DONE;
}

/*
 * A monitor learns a sandbox's resolvers and search domains from its first exec, and a query that
 * came before that would be denied. So the sender spins, as above, until its exec has been handled.
 */
__noinline int wait_for_set_up(struct process *p)
{
    u64 now = bpf_ktime_get_boot_ns();
    if (!p || now < p->no_wait_until || shared.unsupervised)
        return 0;
    struct set_up_wait wait = {now + WAIT_FOR_SET_UP, p->last_lesson};
    bpf_loop(LOOP_MAX, poll_for_set_up, &wait, 0);
    if (wait.deadline)
        p->no_wait_until = now + WAIT_IN_ONE_CALL;
    return 0;
}

/* A wake-up costs more than an event, so what can wait for the reader's next round does. */
SHARED_INLINE u64 wake_flag(u32 type, u64 queued)
{
    const u32 patient =
        1 << EVENT_FORK | 1 << EVENT_ARGS | 1 << EVENT_EXIT | 1 << EVENT_CONNECT | 1 << EVENT_INPUT;
    bool urgent = !(patient >> (type & 31) & 1) || queued > settings.queue_size / 16;
    if (urgent && shared.wake_wanted && __sync_lock_test_and_set(&shared.wake_wanted, 0))
        return BPF_RB_FORCE_WAKEUP;
    return BPF_RB_NO_WAKEUP;
}

SHARED_INLINE void count_drop(enum priority priority)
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

SHARED_INLINE bool enqueue(struct work *w, struct process *p, enum priority priority)
{
    struct event *event = &w->event;
    event->start = p->start;
    event->cgroup = bpf_get_current_cgroup_id();
    event->pid = p->pid;
    event->key = p->key;
    event->uid = (u32)bpf_get_current_uid_gid();
    event->slot = share_index(event->cgroup);

    struct queue_quota *quota = &shared.quotas[at_most(event->slot, QUEUE_QUOTAS - 1)];
    u64 queued = bpf_ringbuf_query(&queue, BPF_RB_AVAIL_DATA);
    count_burst(p, event);
    if (!has_room(quota, queued, sixteenths_for(priority, is_flooding(p))))
        return false;

    u64 text_size = at_most(event->text_size, TEXT_MAX);
    u64 size = sizeof(*event) + text_size + at_most(event->data_size, sizeof(w->data));
    char *start = w->text + at_most(TEXT_MAX - text_size, TEXT_MAX);
    bpf_probe_read_kernel(start, sizeof(*event), event);

    /* Debts come first, since user space may settle them before this returns. */
    u64 lesson = (event->flags & EVENT_UNLEARNED) != 0;
    __sync_fetch_and_add(&quota->bytes.produced, size);
    __sync_fetch_and_add(&quota->unlearned_reads.produced, lesson);
    if (bpf_ringbuf_output(&queue, start, at_most(size, EVENT_MAX),
                           wake_flag(event->type, queued))) {
        __sync_fetch_and_add(&quota->bytes.produced, -size);
        __sync_fetch_and_add(&quota->unlearned_reads.produced, -lesson);
        return false;
    }
    if (lesson)
        p->last_lesson = quota->unlearned_reads.produced;
    return true;
}

/* Sends w->event. Returns whether it found room. */
__noinline int emit(struct work *w, struct process *p, enum priority priority)
{
    if (!w || !p)
        return false;
    w->event.time = bpf_ktime_get_boot_ns();
    w->event.mark = p->mark;
    if (enqueue(w, p, priority))
        return true;
    count_drop(priority);
    return false;
}

/* Sends an event that marks its process: with the given mark, or with a new one for 0. */
__noinline int emit_marking(struct work *w, struct process *p, u64 mark)
{
    if (!w || !p)
        return false;
    w->event.time = bpf_ktime_get_boot_ns();
    if (!mark)
        mark = w->event.time;
    w->event.mark = mark > p->mark ? mark : p->mark;

    bool sent = enqueue(w, p, PRIORITY_NORMAL);
    if (!sent)
        count_drop(PRIORITY_NORMAL);
    p->mark = w->event.mark;
    return sent;
}

/* Once for each program. */
__noinline int emit_blind_spot(struct work *w, struct process *p, enum blind_spot spot)
{
    if (!w || !p || !is_news(p, mix(EVENT_BLIND, spot), 0))
        return 0;
    event_begin(w, EVENT_BLIND);
    w->event.blind_spot = spot;
    return emit(w, p, PRIORITY_NORMAL);
}

/*
 * Holds, which keep a socket of an enforced cgroup from sending until user space has judged it.
 *
 * A hook cannot make a write fail, but it runs before any packet is sent. So it takes a hold on the
 * socket, and cgroup.bpf.c drops the packets that the hold covers. TCP keeps their bytes, and sends
 * them again once user space has released the hold.
 */
#pragma once

#include "channels.h"
#include "lib/event.h"
#include "lib/owner.h"
#include "policy.h"

/* Whether TCP has to be told that it can send. See struct push. */
enum stall {
    STALL_NONE,
    STALL_HELD,     /* a packet was dropped */
    STALL_RELEASED, /* that packet could now be sent */
};

/*
 * A place in a TCP stream: the bytes before its sequence number may go once its hold has been
 * released. It is one word, so that other processors see both halves or neither. 0 is none.
 */
union checkpoint {
    u64 word;
    struct {
        u32 hold;
        u32 sequence;
    };
};

/* A socket's holds are numbered from 1. It may send when all of them have been released. */
struct hold_state {
    u64 sock;
    u64 unscanned_until; /* a write is under way whose bytes were not all read on entry */
    /* Checkpoints let the judged bytes of a steady writer leave while its newer bytes wait. */
    union checkpoint reached;
    union checkpoint next;
    u32 taken;    /* the number of the latest hold */
    u32 firm;     /* that of the latest one that was more than a precaution */
    u32 released; /* that of the latest one that user space has released */
    u32 stall;    /* enum stall */
    bool cut;     /* the socket may never send again */
    bool older;   /* the socket is older than the watch */
};

/*
 * By a socket's cookie. A socket gets its entry when it is made and keeps it until it is gone. One
 * without an entry sends nothing, so a full table lets nothing through.
 */
MAP(holds, HASH, 32768, u64, struct hold_state);

/* The kernel makes a cookie when it is first asked for one. A hook cannot ask, and gets 0. */
SHARED_INLINE u64 cookie_of(const struct sock *sock)
{
    return BPF_CORE_READ(sock, __sk_common.skc_cookie.counter);
}

SHARED_INLINE struct hold_state *add_hold(u64 cookie, u64 sock, bool older)
{
    struct hold_state *hold = bpf_map_lookup_elem(&holds, &cookie);
    if (hold)
        return hold;
    bpf_map_update_elem(&holds, &cookie, &(struct hold_state){.sock = sock, .older = older},
                        BPF_NOEXIST);
    hold = bpf_map_lookup_elem(&holds, &cookie);
    hasten_sweep(hold ? 1 : settings.sweep_after / 16);
    if (!hold)
        count_loss(LOSS_SOCKET_TABLE);
    return hold;
}

SHARED_INLINE bool is_released(const volatile struct hold_state *hold)
{
    return hold->released >= hold->taken && !hold->unscanned_until;
}

/* Call it when more of a socket's bytes may go. Returns whether the socket needs a push. */
SHARED_INLINE bool end_stall(struct hold_state *hold)
{
    return !hold->cut &&
           __sync_val_compare_and_swap(&hold->stall, STALL_HELD, STALL_RELEASED) == STALL_HELD;
}

/* Puts the cookie of the event's socket in the event, and returns it. It is 0 if there is none. */
SHARED_INLINE u64 find_cookie(struct hook_scratch *s)
{
    if (!kind_is_network(s->event.write.channel.kind))
        return 0;
    return s->event.write.cookie = cookie_of((const void *)s->subject.sock);
}

/*
 * Takes a hold on the event's socket, and puts its number in the event. Call it before the event is
 * sent, or the release could come first. A hold that is not firm is only a precaution.
 */
int hold_socket(struct hook_scratch *s, bool firm);

/* Holds the socket until that time at most, for a write that is scanned on return. 0 ends this. */
int hold_unscanned(struct hook_scratch *s, u64 until);

/* Releases a socket's holds up to this number. Returns whether the socket needs a push. */
bool release_holds(u64 cookie, u32 number);

SHARED_INLINE void cut_socket(u64 cookie)
{
    struct hold_state *hold = bpf_map_lookup_elem(&holds, &cookie);
    if (hold)
        hold->cut = true;
}

/* Cuts the event's socket, whose bytes cannot be judged, and records a denial for this process. */
int deny_socket(struct hook_scratch *s, u32 pid, u64 start);

/* For an event that found no room in the queue: if it holds its socket, nobody can release that. */
SHARED_INLINE void deny_unjudged(struct hook_scratch *s, const struct tracked_process *p)
{
    if (s->event.write.hold)
        deny_socket(s, p->pid, p->start);
}

/* Sends the event without data. Under enforcement, its socket is held until it has been judged. */
SHARED_INLINE bool emit_holding(struct hook_scratch *s, struct tracked_process *p,
                                enum queue_priority priority)
{
    s->event.data_size = s->event.write.context = 0;
    if (settings.enforced_cgroup)
        hold_socket(s, true);
    bool sent = emit(s, p, priority);
    if (!sent && settings.enforced_cgroup)
        deny_unjudged(s, p);
    return sent;
}

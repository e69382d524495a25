/*
 * The holds on a socket of an enforced cgroup. Hooks take them, the cgroup's program drops the
 * packets that they cover, and user space releases them.
 */
#pragma once

#include "lib/owner.h"
#include "policy.h"

/* Whether TCP has to be told that it can send. See struct push. */
enum stall {
    STALL_NONE,
    STALL_HELD,     /* a packet was dropped */
    STALL_RELEASED, /* and could be sent now */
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

/* Counts the events that a socket has been held for. It sends when user space has caught up. */
struct hold {
    u64 sock;
    u64 unscanned_until; /* a write is under way whose bytes were not all read on entry */
    /* These let a steady writer's judged bytes go, and be sent again, while newer ones wait. */
    union checkpoint reached;
    union checkpoint next;
    u32 taken;
    u32 firm; /* the last one that was more than a precaution */
    u32 released;
    u32 stall; /* enum stall */
    bool cut;
    bool older; /* than the watch */
};

/*
 * By a socket's cookie. A socket gets its entry when it is made and keeps it until it is gone. One
 * without an entry sends nothing, so a full table lets nothing through.
 */
MAP(holds, HASH, 32768, u64, struct hold);

/* 0 if nobody has asked for the socket's cookie yet, which a hook cannot do. */
SHARED_INLINE u64 cookie_of(const struct sock *sock)
{
    return BPF_CORE_READ(sock, __sk_common.skc_cookie.counter);
}

SHARED_INLINE struct hold *add_hold(u64 cookie, u64 sock, bool older)
{
    struct hold *hold = bpf_map_lookup_elem(&holds, &cookie);
    if (hold)
        return hold;
    bpf_map_update_elem(&holds, &cookie, &(struct hold){.sock = sock, .older = older}, BPF_NOEXIST);
    hold = bpf_map_lookup_elem(&holds, &cookie);
    hasten_sweep(hold ? 1 : SWEEP_AFTER / 16);
    if (!hold)
        count_loss(LOSS_SOCKET_TABLE);
    return hold;
}

SHARED_INLINE bool is_settled(const volatile struct hold *hold)
{
    return hold->released >= hold->taken && !hold->unscanned_until;
}

/* Call it when more of a socket's bytes may go. Returns whether the socket needs a push. */
SHARED_INLINE bool end_stall(struct hold *hold)
{
    return !hold->cut &&
           __sync_val_compare_and_swap(&hold->stall, STALL_HELD, STALL_RELEASED) == STALL_HELD;
}

/* The state of enforcement, which the cgroup's programs and the hooks share. */
#pragma once

#include "enforce/hold.h"
#include "lib/packet.h"
#include "lib/work.h"

#define PREFIX_MAP(name, entries)             \
    struct {                                  \
        __uint(type, BPF_MAP_TYPE_LPM_TRIE);  \
        __uint(map_flags, BPF_F_NO_PREALLOC); \
        __uint(max_entries, entries);         \
        __type(key, struct network_key);      \
        __type(value, u8);                    \
    } name __weak SEC(".maps") /* NOLINT(bugprone-macro-parentheses) */

PREFIX_MAP(allowed_networks, 65536);
PREFIX_MAP(internal_networks, 4096);
MAP(allowed_names, ARRAY, NAME_PATTERNS_MAX, u32, struct allowed_name);
MAP(opened, LRU_HASH, 8192, struct opened_address, u64);
MAP(resolvers, HASH, 256, struct endpoint, u8);
MAP(denials, HASH, 512, u64, struct denial); /* by a socket's cookie */

SHARED_INLINE void add_denial(u64 cookie, const struct denial *denial)
{
    long err = bpf_map_update_elem(&denials, &cookie, denial, BPF_NOEXIST);
    if (err && err != -EEXIST)
        count_loss(LOSS_DENIAL_TABLE);
}

SHARED_INLINE bool in_networks(void *map, const struct endpoint *peer, u16 port)
{
    struct network_key key = {.bits = PORT_BITS + 128, .port = port};
    __builtin_memcpy(key.address, peer->address, sizeof(key.address));
    return bpf_map_lookup_elem(map, &key);
}

/* What the name in a query makes of it. */
enum query_verdict {
    QUERY_DENIED,
    QUERY_ALLOWED,
    QUERY_ROOMY, /* allowed, by a wildcard that stands for enough text to be a secret */
};

/* lookup.bpf.c. Both take w->len bytes of DNS in w->data, and leave the name in w->slack. */
int judge_queries(struct work *w, u32 framed);
int open_answers(struct work *w, u32 framed);

/* hold.bpf.c */
int hold_socket(struct work *w, u32 firm);
int hold_unscanned(struct work *w, u64 until);
int deny_unjudged(struct work *w, struct process *p);
int deny_unwatched(struct work *w);
int report_denial(struct work *w, struct process *p);

/* Whether the call, which writes to w->file, waits for room. If not, it returns while held. */
SHARED_INLINE bool may_block(const struct work *w)
{
    const struct file *file = (const void *)w->file;
    u64 flags = w->call == CALL_SENDMSG ? w->args[2] : w->call == CALL_SENDTO ? w->args[3] : 0;
    return !(flags & MSG_DONTWAIT) && !(BPF_CORE_READ(file, f_flags) & O_NONBLOCK);
}

/* Sends the event without data, and under enforcement holds its socket for it. */
SHARED_INLINE bool emit_holding(struct work *w, struct process *p, enum priority priority)
{
    w->event.data_size = w->event.write.context = 0;
    if (settings.enforced_cgroup)
        hold_socket(w, true);
    bool sent = emit(w, p, priority);
    if (!sent && settings.enforced_cgroup)
        deny_unjudged(w, p);
    return sent;
}

/* See lookup.h. */
#include "enforce/lookup.h"

#include "endpoints.h"
#include "enforce/allowlist.h"

#define DNS_HEADER 12
#define QUESTION_TAIL 4
#define RECORD_TAIL 10
#define COMPRESSED 0xc0
#define TYPE_A 1
#define TYPE_AAAA 28
#define LABELS_MAX 128
#define MESSAGES_MAX 8
#define EDNS_MAX 64   /* an OPT record with a cookie */
#define SECRET_MIN 15 /* characters in a row that the value scan takes for a match */

/* A position in the packet, and in the pattern that the question's name is being matched with. */
struct dns_walk {
    u64 len;           /* of the packet's payload */
    u64 netns, cgroup; /* of the socket */
    u64 at, end;       /* in the current message */
    u64 records_at, records;
    u64 name_len, label_left, dots; /* of the name, which is copied to s->spare */
    u64 in_pattern, in_name;
    u64 after_star; /* where the pattern goes on after its latest '*', or 0 */
    u64 star_end;   /* where in the name the text ends that this '*' has matched so far */
    u64 verdict;    /* enum query_verdict */
    bool framed;
    bool valid; /* the result of the latest loop over a name */
};

SHARED_INLINE struct dns_walk *walk_of(struct hook_scratch *s)
{
    return SCRATCH_LOCAL(s, struct dns_walk);
}

/* Callers discard what they read past the message's end, so the bound is only for the verifier. */
SHARED_INLINE u8 byte_at(const struct hook_scratch *s, u64 at)
{
    return s->data[at % CHUNK];
}

SHARED_INLINE u16 number_at(const struct hook_scratch *s, u64 at)
{
    return byte_at(s, at) << 8 | byte_at(s, at + 1);
}

static long copy_name_byte(u32 index, struct loop_context *loop)
{
    struct hook_scratch *s = loop->s;
    struct dns_walk *walk = walk_of(s);
    u8 byte = byte_at(s, walk->at++);
    bool is_length = !walk->label_left;
    walk->label_left = is_length ? byte : walk->label_left - 1;
    walk->valid = is_length ? !(byte & COMPRESSED) : byte > ' ' && byte != '.';
    if (!walk->valid || (is_length && !byte))
        return LOOP_DONE;

    walk->dots += is_length && index;
    if (index)
        s->spare[at_most(walk->name_len++, DNS_NAME_MAX)] =
            is_length ? '.' : byte | (byte >= 'A' && byte <= 'Z') << 5;
    walk->valid = false; /* until its end is found */
    return LOOP_ON;
}

/* Reads the one question of the message at walk->at, and moves past it. */
__noinline bool read_question(struct hook_scratch *s)
{
    if (!s)
        return false;
    struct loop_context loop = {.s = s};
    struct dns_walk *walk = walk_of(s);
    walk->valid = false;
    walk->name_len = walk->label_left = walk->dots = 0;
    if (number_at(s, walk->at + 4) == 1) {
        walk->at += DNS_HEADER;
        bpf_loop(DNS_NAME_MAX - 1, copy_name_byte, &loop, 0);
    }
    s->spare[at_most(walk->name_len, DNS_NAME_MAX)] = '\0';
    walk->at += QUESTION_TAIL;
    return walk->valid && walk->at <= walk->end;
}

struct name_match {
    struct hook_scratch *s;
    const struct allowed_name *allowed;
};

/* On a mismatch it is enough to let the latest '*' match one more character. */
static long match_step(u32 index _unused_, struct name_match *match)
{
    struct dns_walk *walk = walk_of(match->s);
    char want = match->allowed->pattern[at_most(walk->in_pattern, DNS_NAME_MAX - 1)];
    char have = match->s->spare[at_most(walk->in_name, DNS_NAME_MAX)];
    if (want == '*') {
        walk->after_star = ++walk->in_pattern;
        walk->star_end = walk->in_name;
    } else if (!have) {
        walk->valid = !want;
        return LOOP_DONE;
    } else if (want == have || want == '?') {
        walk->in_pattern++;
        walk->in_name++;
    } else if (walk->after_star) {
        walk->in_pattern = walk->after_star;
        walk->in_name = ++walk->star_end;
    } else {
        return LOOP_DONE;
    }
    return LOOP_ON;
}

__noinline bool name_fits(struct hook_scratch *s, const struct allowed_name *allowed)
{
    if (!s || !allowed || (allowed->dots && allowed->dots != walk_of(s)->dots))
        return false;
    struct name_match match = {s, allowed};
    walk_of(s)->in_pattern = walk_of(s)->in_name = walk_of(s)->after_star = 0;
    walk_of(s)->valid = false;
    bpf_loop(DNS_NAME_MAX * DNS_NAME_MAX, match_step, &match, 0);
    return walk_of(s)->valid;
}

__noinline bool list_applies(u64 list, u64 cgroup)
{
    const struct own_lists *own =
        list == COMMON_LIST ? NULL : bpf_map_lookup_elem(&container_lists, &cgroup);
    for (int i = 0; own && i < OWN_LISTS_MAX; i++) {
        if (own->ids[i] == list)
            return true;
    }
    return list == COMMON_LIST;
}

static long judge_by_pattern(u32 index, struct loop_context *loop)
{
    struct hook_scratch *s = loop->s;
    const struct allowed_name *allowed = bpf_map_lookup_elem(&allowed_names, &index);
    if (!allowed || !list_applies(allowed->list, walk_of(s)->cgroup) || !name_fits(s, allowed))
        return LOOP_ON;
    bool could_leak = walk_of(s)->name_len >= allowed->literal_len + SECRET_MIN;
    walk_of(s)->verdict = could_leak ? QUERY_COULD_LEAK : QUERY_ALLOWED;
    return could_leak ? LOOP_ON : LOOP_DONE;
}

/* Over TCP a length comes first. A message that is not whole in this packet does not count. */
SHARED_INLINE bool next_message(struct hook_scratch *s)
{
    struct dns_walk *walk = walk_of(s);
    walk->at = walk->end + (walk->framed ? 2 : 0);
    walk->end = walk->framed ? walk->at + number_at(s, walk->end) : walk->len;
    return walk->end <= walk->len && walk->at + DNS_HEADER < walk->end;
}

static long judge_query(u32 index _unused_, struct loop_context *loop)
{
    struct hook_scratch *s = loop->s;
    struct dns_walk *walk = walk_of(s);
    bool could_leak = walk->verdict == QUERY_COULD_LEAK;
    walk->verdict = QUERY_DENIED;
    if (next_message(s) && read_question(s) && walk->end - walk->at <= EDNS_MAX)
        bpf_loop(shared.allowed_names, judge_by_pattern, loop, 0);
    if (could_leak && walk->verdict)
        walk->verdict = QUERY_COULD_LEAK;
    return walk->verdict && walk->end < walk->len ? LOOP_ON : LOOP_DONE;
}

__noinline enum query_verdict judge_queries(struct hook_scratch *s, u64 len, bool framed,
                                            u64 cgroup)
{
    if (!s)
        return QUERY_DENIED;
    struct loop_context loop = {.s = s};
    *walk_of(s) = (struct dns_walk){.len = len, .cgroup = cgroup, .framed = framed};
    s->spare[0] = '\0';
    bpf_loop(MESSAGES_MAX, judge_query, &loop, 0);
    const struct dns_walk *walk = walk_of(s);
    return walk->end == walk->len ? walk->verdict : QUERY_DENIED;
}

static long skip_label(u32 index _unused_, struct loop_context *loop)
{
    struct dns_walk *walk = walk_of(loop->s);
    u8 len = byte_at(loop->s, walk->at);
    walk->at += len >= COMPRESSED ? 2 : 1 + len;
    return len && len < COMPRESSED ? LOOP_ON : LOOP_DONE;
}

/* The resolver has followed the aliases, so every address in the answer belongs to the name. */
static long open_record(u32 index _unused_, struct name_match *match)
{
    struct hook_scratch *s = match->s;
    struct dns_walk *walk = walk_of(s);
    struct loop_context loop = {.s = s};
    bpf_loop(LABELS_MAX, skip_label, &loop, 0);
    u16 type = number_at(s, walk->at), size = number_at(s, walk->at + RECORD_TAIL - 2);
    const char *data = s->data + (walk->at + RECORD_TAIL) % CHUNK;
    walk->at += RECORD_TAIL + size;
    if (walk->at > walk->end)
        return LOOP_DONE;

    struct opened_address opening = {
        .peer.port = match->allowed->port, .netns = walk->netns, .list = match->allowed->list};
    if (type == TYPE_A && size == 4)
        endpoint_set_v4(&opening.peer, *(const u32 *)data);
    else if (type == TYPE_AAAA && size == 16)
        __builtin_memcpy(opening.peer.address, data, 16);
    else
        return LOOP_ON;
    if (match->allowed->internal || !in_networks(&internal_networks, COMMON_LIST, &opening.peer, 0))
        bpf_map_update_elem(&opened, &opening, &match->allowed->id, BPF_ANY);
    return LOOP_ON;
}

__noinline int open_for_pattern(struct hook_scratch *s, u32 index)
{
    struct name_match match = {s, bpf_map_lookup_elem(&allowed_names, &index)};
    if (!s || !match.allowed || !name_fits(s, match.allowed))
        return 0;
    walk_of(s)->at = walk_of(s)->records_at;
    bpf_loop(walk_of(s)->records, open_record, &match, 0);
    return 0;
}

static long try_pattern(u32 index, struct loop_context *loop)
{
    open_for_pattern(loop->s, index);
    return LOOP_ON;
}

static long open_answer(u32 index _unused_, struct loop_context *loop)
{
    struct hook_scratch *s = loop->s;
    if (!next_message(s))
        return LOOP_DONE;
    walk_of(s)->records = number_at(s, walk_of(s)->at + 6);
    if (!read_question(s))
        return LOOP_DONE;
    walk_of(s)->records_at = walk_of(s)->at;
    bpf_loop(shared.allowed_names, try_pattern, loop, 0);
    return LOOP_ON;
}

__noinline int open_answers(struct hook_scratch *s, u64 len, bool framed, u64 netns)
{
    if (!s)
        return 0;
    struct loop_context loop = {.s = s};
    *walk_of(s) = (struct dns_walk){.len = len, .netns = netns, .framed = framed};
    bpf_loop(MESSAGES_MAX, open_answer, &loop, 0);
    return 0;
}

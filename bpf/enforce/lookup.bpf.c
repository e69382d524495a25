/* DNS under enforcement: only allowed names are asked for, and their answers open addresses. */
#include "enforce/enforce.h"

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

/* Whatever is read past the message's end is thrown away, so any bound will do. */
SHARED_INLINE u8 byte_at(const struct work *w, u64 at)
{
    return w->data[at % CHUNK];
}

SHARED_INLINE u16 number_at(const struct work *w, u64 at)
{
    return byte_at(w, at) << 8 | byte_at(w, at + 1);
}

static long copy_name_byte(u32 index, struct loop *loop)
{
    struct work *w = loop->w;
    struct lookup *lookup = &w->lookup;
    u8 byte = byte_at(w, lookup->at++);
    bool is_length = !lookup->label_left;
    lookup->label_left = is_length ? byte : lookup->label_left - 1;
    lookup->valid = is_length ? !(byte & COMPRESSED) : byte > ' ' && byte != '.';
    if (!lookup->valid || (is_length && !byte))
        return LOOP_DONE;

    lookup->dots += is_length && index;
    if (index)
        w->slack[at_most(lookup->name_len++, DNS_NAME_MAX)] =
            is_length ? '.' : byte | (byte >= 'A' && byte <= 'Z') << 5;
    lookup->valid = false; /* until its end is found */
    return LOOP_ON;
}

/* Reads the one question of the message at lookup.at, and moves past it. */
__noinline int read_question(struct work *w)
{
    if (!w)
        return false;
    struct loop loop = {.w = w};
    struct lookup *lookup = &w->lookup;
    lookup->valid = false;
    lookup->name_len = lookup->label_left = lookup->dots = 0;
    if (number_at(w, lookup->at + 4) == 1) {
        lookup->at += DNS_HEADER;
        bpf_loop(DNS_NAME_MAX - 1, copy_name_byte, &loop, 0);
    }
    w->slack[at_most(lookup->name_len, DNS_NAME_MAX)] = '\0';
    lookup->at += QUESTION_TAIL;
    return lookup->valid && lookup->at <= lookup->end;
}

struct glob {
    struct work *w;
    const struct allowed_name *allowed;
};

/* On a mismatch only the latest '*' needs to take more. */
static long match_step(u32 index __attribute__((unused)), struct glob *glob)
{
    struct lookup *lookup = &glob->w->lookup;
    char want = glob->allowed->pattern[at_most(lookup->in_pattern, DNS_NAME_MAX - 1)];
    char have = glob->w->slack[at_most(lookup->in_name, DNS_NAME_MAX)];
    if (want == '*') {
        lookup->after_star = ++lookup->in_pattern;
        lookup->star_took = lookup->in_name;
    } else if (!have) {
        lookup->valid = !want;
        return LOOP_DONE;
    } else if (want == have || want == '?') {
        lookup->in_pattern++;
        lookup->in_name++;
    } else if (lookup->after_star) {
        lookup->in_pattern = lookup->after_star;
        lookup->in_name = ++lookup->star_took;
    } else {
        return LOOP_DONE;
    }
    return LOOP_ON;
}

__noinline int name_fits(struct work *w, const struct allowed_name *allowed)
{
    if (!w || !allowed || (allowed->dots && allowed->dots != w->lookup.dots))
        return false;
    struct glob glob = {w, allowed};
    w->lookup.in_pattern = w->lookup.in_name = w->lookup.after_star = 0;
    w->lookup.valid = false;
    bpf_loop(DNS_NAME_MAX * DNS_NAME_MAX, match_step, &glob, 0);
    return w->lookup.valid;
}

static long judge_by_pattern(u32 index, struct loop *loop)
{
    struct work *w = loop->w;
    const struct allowed_name *allowed = bpf_map_lookup_elem(&allowed_names, &index);
    if (!allowed || !name_fits(w, allowed))
        return LOOP_ON;
    bool roomy = w->lookup.name_len >= allowed->literal_len + SECRET_MIN;
    w->lookup.verdict = roomy ? QUERY_ROOMY : QUERY_ALLOWED;
    return roomy ? LOOP_ON : LOOP_DONE;
}

/* Over TCP a length comes first. A message that is not whole in this packet does not count. */
SHARED_INLINE bool next_message(struct work *w)
{
    struct lookup *lookup = &w->lookup;
    lookup->at = lookup->end + (lookup->framed ? 2 : 0);
    lookup->end = lookup->framed ? lookup->at + number_at(w, lookup->end) : w->len;
    return lookup->end <= w->len && lookup->at + DNS_HEADER < lookup->end;
}

static long judge_query(u32 index __attribute__((unused)), struct loop *loop)
{
    struct work *w = loop->w;
    struct lookup *lookup = &w->lookup;
    bool roomy = lookup->verdict == QUERY_ROOMY;
    lookup->verdict = QUERY_DENIED;
    if (next_message(w) && read_question(w) && lookup->end - lookup->at <= EDNS_MAX)
        bpf_loop(shared.allowed_names, judge_by_pattern, loop, 0);
    if (roomy && lookup->verdict)
        lookup->verdict = QUERY_ROOMY;
    return lookup->verdict && lookup->end < w->len ? LOOP_ON : LOOP_DONE;
}

/* Returns an enum query_verdict. */
__noinline int judge_queries(struct work *w, u32 framed)
{
    if (!w)
        return QUERY_DENIED;
    struct loop loop = {.w = w};
    w->lookup = (struct lookup){.framed = framed};
    w->slack[0] = '\0';
    bpf_loop(MESSAGES_MAX, judge_query, &loop, 0);
    return w->lookup.end == w->len ? w->lookup.verdict : QUERY_DENIED;
}

static long skip_label(u32 index __attribute__((unused)), struct loop *loop)
{
    struct lookup *lookup = &loop->w->lookup;
    u8 len = byte_at(loop->w, lookup->at);
    lookup->at += len >= COMPRESSED ? 2 : 1 + len;
    return len && len < COMPRESSED ? LOOP_ON : LOOP_DONE;
}

/* The resolver has followed the aliases, so every address in its answer is the question's. */
static long open_record(u32 index __attribute__((unused)), struct glob *glob)
{
    struct work *w = glob->w;
    struct lookup *lookup = &w->lookup;
    struct loop loop = {.w = w};
    bpf_loop(LABELS_MAX, skip_label, &loop, 0);
    u16 type = number_at(w, lookup->at), size = number_at(w, lookup->at + RECORD_TAIL - 2);
    const char *data = w->data + (lookup->at + RECORD_TAIL) % CHUNK;
    lookup->at += RECORD_TAIL + size;
    if (lookup->at > lookup->end)
        return LOOP_DONE;

    struct opened_address opening = {.peer.port = glob->allowed->port, .netns = w->netns};
    if (type == TYPE_A && size == 4)
        set_v4(&opening.peer, *(const u32 *)data);
    else if (type == TYPE_AAAA && size == 16)
        __builtin_memcpy(opening.peer.address, data, 16);
    else
        return LOOP_ON;
    if (glob->allowed->internal || !in_networks(&internal_networks, &opening.peer, 0))
        bpf_map_update_elem(&opened, &opening, &glob->allowed->id, BPF_ANY);
    return LOOP_ON;
}

__noinline int open_for_pattern(struct work *w, u32 index)
{
    struct glob glob = {w, bpf_map_lookup_elem(&allowed_names, &index)};
    if (!w || !glob.allowed || !name_fits(w, glob.allowed))
        return 0;
    w->lookup.at = w->lookup.records_at;
    bpf_loop(w->lookup.records, open_record, &glob, 0);
    return 0;
}

static long try_pattern(u32 index, struct loop *loop)
{
    open_for_pattern(loop->w, index);
    return LOOP_ON;
}

static long open_answer(u32 index __attribute__((unused)), struct loop *loop)
{
    struct work *w = loop->w;
    if (!next_message(w))
        return LOOP_DONE;
    w->lookup.records = number_at(w, w->lookup.at + 6);
    if (!read_question(w))
        return LOOP_DONE;
    w->lookup.records_at = w->lookup.at;
    bpf_loop(shared.allowed_names, try_pattern, loop, 0);
    return LOOP_ON;
}

__noinline int open_answers(struct work *w, u32 framed)
{
    if (!w)
        return 0;
    struct loop loop = {.w = w};
    w->lookup = (struct lookup){.framed = framed};
    bpf_loop(MESSAGES_MAX, open_answer, &loop, 0);
    return 0;
}

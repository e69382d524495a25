/* See scan.h. */
#include "observe/scan.h"

#define BLOCK 512
#define SCAN_START (EVENT_CONTEXT_MAX - FILTER_OVERLAP)

SHARED_INLINE struct value_filter *the_filter(void)
{
    u32 key = 0;
    return bpf_map_lookup_elem(&filter, &key);
}

SHARED_INLINE bool gram_at(const struct hook_scratch *s, const struct value_filter *f, u64 at)
{
    return filter_has(f, s->data + at_most(at, sizeof(s->data)));
}

/*
 * The matches that floods have reported, as hashes of a gram and a match_key. A hash takes one of
 * several slots at random, so that two grams of one flood do not keep pushing each other out.
 */
#define KNOWN_MATCHES 4096
#define WAYS 4
static u64 known_matches[KNOWN_MATCHES + WAYS];

SHARED_INLINE bool is_new_match(const struct hook_scratch *s, u64 at)
{
    u64 key = mix(s->progress.match_key, *(const u64 *)(s->data + at_most(at, sizeof(s->data))));
    u64 *slots = &known_matches[at_most(key % KNOWN_MATCHES, KNOWN_MATCHES - 1)];
    for (int i = 0; i < WAYS; i++) {
        if (slots[i] == key)
            return false;
    }
    slots[at_most(bpf_get_prandom_u32() % WAYS, WAYS - 1)] = key;
    return true;
}

/* Whether the gram at this offset of the data is in the filter, and is part of a run. */
__noinline bool is_in_run(struct hook_scratch *s, u64 at)
{
    const struct value_filter *f = the_filter();
    if (!s || !f)
        return false;
    u64 last = EVENT_CONTEXT_MAX + s->cursor.chunk_len - FILTER_GRAM;
    if (at > last || !gram_at(s, f, at))
        return false;

    u64 before = 0;
    while (before < FILTER_RUN - 1 && gram_at(s, f, at - before - 1))
        before++;
    for (u64 after = 1; before + after < FILTER_RUN; after++) {
        if (at + after > last || !gram_at(s, f, at + after))
            return false;
    }
    return !s->progress.match_key || is_new_match(s, at);
}

struct scan_position {
    u64 at; /* in s->data */
    bool matched;
};

struct scan_context {
    struct hook_scratch *s;
    const struct value_filter *filter;
};

/*
 * Returns the offset of the first gram that is in the filter, or BLOCK. With no call in the loop,
 * all that it needs stays in registers.
 */
SHARED_INLINE u64 probe_block(const struct value_filter *f, const u64 *grams)
{
    struct filter_view view = filter_view_of(f);
    /* Otherwise the compiler would work these out again for each probe. */
    barrier_var(view.mask);
    barrier_var(view.case_bits);
#pragma unroll
    for (u64 i = 0; i < BLOCK / FILTER_GRAM; i++) {
        if (__builtin_expect(filter_probe(&view, grams[i]), 0))
            return i * FILTER_GRAM;
    }
    return BLOCK;
}

/* Whether none of some grams can be in the filter, for having a bit that is not used there. */
SHARED_INLINE bool is_binary(u64 unused, const u64 *grams)
{
#pragma unroll
    for (u64 i = 0; i < BLOCK / FILTER_GRAM; i++) {
        if (!(grams[i] & unused))
            return false;
    }
    return true;
}

/* A block may reach past the chunk into old data, which is_in_run() ignores. */
static long scan_block(u32 index _unused_, struct scan_context *scan)
{
    struct scan_position *position = SCRATCH_LOCAL(scan->s, struct scan_position);
    const u64 *grams = (const u64 *)(scan->s->data + at_most(position->at, sizeof(scan->s->data)));
    u64 hit = is_binary(scan->filter->unused, grams) ? BLOCK : probe_block(scan->filter, grams);

    struct hook_scratch *s = scan->s;
    position->at += hit;
    if (hit < BLOCK) {
        position->matched |= is_in_run(s, position->at);
        position->at += FILTER_GRAM;
    }
    return (position->matched && !s->progress.match_key) ||
                   position->at >= EVENT_CONTEXT_MAX + s->cursor.chunk_len
               ? LOOP_DONE
               : LOOP_ON;
}

__noinline bool scan_chunk(struct hook_scratch *s)
{
    struct scan_context scan = {.s = s, .filter = the_filter()};
    if (!s || !scan.filter)
        return false;
    struct scan_position *position = SCRATCH_LOCAL(s, struct scan_position);
    *position = (struct scan_position){.at = SCAN_START};
    bpf_loop(LOOP_MAX, scan_block, &scan, 0);
    return position->matched;
}

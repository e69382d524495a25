/* The value scan: whether a chunk may hold a secret. See include/value_filter.h. */
#include "lib/work.h"

#define BLOCK 512
#define SCAN_START (EVENT_CONTEXT_MAX - FILTER_OVERLAP)

SHARED_INLINE struct value_filter *the_filter(void)
{
    u32 key = 0;
    return bpf_map_lookup_elem(&filter, &key);
}

SHARED_INLINE bool gram_at(const struct work *w, const struct value_filter *f, u64 at)
{
    return filter_has(f, w->data + at_most(at, sizeof(w->data)));
}

/*
 * Hashes of a gram and a match_key. Each may lie in one of several slots, and takes one at random,
 * so that two grams of one flood do not push each other out for ever.
 */
#define KNOWN_MATCHES 4096
#define WAYS 4
static u64 known_matches[KNOWN_MATCHES + WAYS];

SHARED_INLINE bool is_new_match(const struct work *w, u64 at)
{
    u64 key = mix(w->match_key, *(const u64 *)(w->data + at_most(at, sizeof(w->data))));
    u64 *slots = &known_matches[at_most(key % KNOWN_MATCHES, KNOWN_MATCHES - 1)];
    for (int i = 0; i < WAYS; i++) {
        if (slots[i] == key)
            return false;
    }
    slots[at_most(bpf_get_prandom_u32() % WAYS, WAYS - 1)] = key;
    return true;
}

/* The gram at this offset of the data is in the filter. Is it part of a run? */
__noinline int is_in_run(struct work *w, u64 at)
{
    const struct value_filter *f = the_filter();
    if (!w || !f)
        return false;
    u64 last = EVENT_CONTEXT_MAX + w->len - FILTER_GRAM;
    if (at > last)
        return false;

    u64 before = 0;
    while (before < FILTER_RUN - 1 && gram_at(w, f, at - before - 1))
        before++;
    for (u64 after = 1; before + after < FILTER_RUN; after++) {
        if (at + after > last || !gram_at(w, f, at + after))
            return false;
    }
    return !w->match_key || is_new_match(w, at);
}

struct scan {
    struct work *w;
    const struct value_filter *filter;
};

/*
 * Returns the offset of the first gram that is in the filter, or BLOCK. With no call in the loop,
 * all that it needs stays in registers.
 */
SHARED_INLINE u64 probe_block(const struct value_filter *f, const u64 *grams)
{
    u64 multiplier = f->multiplier, mask = f->mask & (FILTER_WORDS - 1), unused = f->unused;
#pragma unroll
    for (u64 i = 0; i < BLOCK / FILTER_GRAM; i++) {
        if (!(grams[i] & unused) &&
            __builtin_expect(filter_probe(f, multiplier, mask, grams[i]), 0))
            return i * FILTER_GRAM;
    }
    return BLOCK;
}

/* A block may reach past the chunk, into old data. No run is found there. */
static long scan_block(u32 index __attribute__((unused)), struct scan *scan)
{
    const char *block = scan->w->data + at_most(scan->w->scanned, sizeof(scan->w->data));
    u64 hit = probe_block(scan->filter, (const u64 *)block);

    struct work *w = scan->w;
    w->scanned += hit;
    if (hit < BLOCK) {
        w->matched |= is_in_run(w, w->scanned) != 0;
        w->scanned += FILTER_GRAM;
    }
    return (w->matched && !w->match_key) || w->scanned >= EVENT_CONTEXT_MAX + w->len ? LOOP_DONE
                                                                                     : LOOP_ON;
}

__noinline int scan_chunk(struct work *w)
{
    struct scan scan = {.w = w, .filter = the_filter()};
    if (!w || !scan.filter)
        return false;
    w->matched = false;
    w->scanned = SCAN_START;
    bpf_loop(LOOP_MAX, scan_block, &scan, 0);
    return w->matched;
}

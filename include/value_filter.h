/*
 * A quick test of whether some bytes may hold a secret's value, by which a sensor picks the writes
 * to report.
 *
 * It is a Bloom filter of every gram (eight bytes in a row) of every encoding of every secret. A
 * scanner probes one gram in eight. A real match is a run of overlapping grams, so a probe that
 * hits is checked against its neighbours. That makes a false hit all but impossible.
 */
#pragma once

#include "types.h"

#define FILTER_GRAM 8
#define FILTER_RUN 8 /* grams in a row that make a hit: 15 bytes, of which one gram is probed */
/* A match that ends in some bytes may start this far before them. */
#define FILTER_OVERLAP 16
#define FILTER_SIZE_BITS 22
#define FILTER_WORDS ((1 << FILTER_SIZE_BITS) / 8)
/* Grams that differ only in these bits count as one, so one form serves for both letter cases. */
#define FILTER_CASE_BITS 0x2020202020202020ULL
#define FILTER_HIGH_BITS 0x8080808080808080ULL
#define FILTER_PATTERN_BITS 11
#define FILTER_PATTERNS (1 << FILTER_PATTERN_BITS)

/* User space writes it while the kernel reads it, so no change may hide a live gram. */
struct value_filter {
    u64 multiplier; /* odd, and chosen at random: watched code cannot aim at the hash */
    u64 mask;       /* picks a word's offset from a hash. A small filter stays in the cache */
    u64 unused;     /* bits that no gram has set: the high ones, while all values are ASCII */
    /* Bit masks for filter_bits(). One starts at each byte, so a single load finds it. */
    u8 patterns[FILTER_PATTERNS + sizeof(u64)];
    u64 words[FILTER_WORDS];
};

#define FILTER_MASK_MAX ((FILTER_WORDS - 1) * sizeof(u64))

SHARED_INLINE u64 load_word(const void *bytes)
{
#ifdef __bpf__
    return *(const u64 *)bytes; /* memcpy() would load a byte at a time */
#else
    u64 word;
    __builtin_memcpy(&word, bytes, sizeof(word));
    return word;
#endif
}

/* The same at an offset. clang 14 would copy the pointer first, in each probe of a scan. */
SHARED_INLINE u64 load_word_at(const void *bytes, u64 offset)
{
#ifdef __bpf__
    asm("%0 += %1" : "+r"(offset) : "r"(bytes));
    return load_word((const void *)offset);
#else
    return load_word((const char *)bytes + offset);
#endif
}

/* The bits that stand for a gram in its word. */
SHARED_INLINE u64 filter_bits(const u8 *patterns, u64 hash)
{
    return load_word_at(patterns, hash >> (64 - FILTER_PATTERN_BITS));
}

/* How many bytes into the words that word lies. */
SHARED_INLINE u64 filter_offset(u64 mask, u64 hash)
{
    return hash >> (64 - FILTER_PATTERN_BITS - FILTER_SIZE_BITS) & mask;
}

/* The parts of a filter that a scanner keeps in registers. */
struct filter_view {
    u64 case_bits;
    u64 multiplier;
    u64 mask;
    const u8 *patterns;
    const char *words;
};

SHARED_INLINE struct filter_view filter_view_of(const struct value_filter *filter)
{
    return (struct filter_view){FILTER_CASE_BITS, filter->multiplier,
                                filter->mask & FILTER_MASK_MAX, filter->patterns,
                                (const char *)filter->words};
}

/* Only its high bits are well mixed. The highest pick a pattern, and the next a word. */
SHARED_INLINE u64 filter_hash(const struct filter_view *view, u64 gram)
{
    return (gram | view->case_bits) * view->multiplier;
}

SHARED_INLINE bool filter_probe(const struct filter_view *view, u64 gram)
{
    u64 hash = filter_hash(view, gram), bits = filter_bits(view->patterns, hash);
    return (load_word_at(view->words, filter_offset(view->mask, hash)) & bits) == bits;
}

/*
 * Whether a gram is a short pattern repeated, such as "abcdabcd". Ordinary data is full of these,
 * and one of them can make a whole run by itself. So the filter never holds one on purpose, and a
 * chance hit on one does not count.
 */
SHARED_INLINE bool gram_repeats(u64 gram)
{
    gram |= FILTER_CASE_BITS;
    return gram >> 32 == (u32)gram || gram >> 24 == (gram << 24) >> 24;
}

SHARED_INLINE bool filter_has(const struct value_filter *filter, const char *bytes)
{
    struct filter_view view = filter_view_of(filter);
    u64 gram = load_word(bytes);
    return !(gram & filter->unused) && filter_probe(&view, gram) && !gram_repeats(gram);
}

#ifndef __bpf__
SHARED_INLINE bool filter_has_run(const struct value_filter *filter, const char *data, u64 len,
                                  u64 at)
{
    u64 first = at, end = at + 1;
    while (end - first < FILTER_RUN && end + FILTER_GRAM <= len && filter_has(filter, data + end))
        end++;
    while (end - first < FILTER_RUN && first > 0 && filter_has(filter, data + first - 1))
        first--;
    return end - first == FILTER_RUN;
}

/* Probes at from and then every FILTER_GRAM bytes. Returns where the first run is hit, or len. */
SHARED_INLINE u64 filter_next_hit(const struct value_filter *filter, const char *data, u64 len,
                                  u64 from)
{
    const struct filter_view view = filter_view_of(filter);
    const u64 unused = filter->unused;
    for (u64 at = from; at + FILTER_GRAM <= len; at += FILTER_GRAM) {
        u64 gram = load_word(data + at);
        if (!(gram & unused) && filter_probe(&view, gram) && !gram_repeats(gram) &&
            filter_has_run(filter, data, len, at))
            return at;
    }
    return len;
}
#endif

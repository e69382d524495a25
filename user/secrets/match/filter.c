#include "secrets/match/filter.h"

#include <sodium.h>

#include "secrets/match/forms.h"
#include "secrets/match/gram.h"

#define WORDS_MIN 8192
/* A gram sets one bit in each quarter of its word. */
#define BITS_PER_GRAM 4
#define LANE_BITS (64 / BITS_PER_GRAM)
/* At this load about one probe in 300 hits by chance. */
#define GRAMS_PER_WORD 3
/* A filter much fuller than this would send all data to user space. */
#define GRAMS_CROWDED (6 * (size_t)FILTER_WORDS)
/*
 * A rebuild passes over every word of the filter. So it waits until one byte of values has been
 * removed for every so many words.
 */
#define WORDS_PER_STALE_BYTE 512

/*
 * The filter's words that are being written: the shared ones, or a private copy during a rebuild.
 */
struct filter_words {
    struct value_filter *shared;
    u64 *words;
    size_t grams;
};

static void publish(u64 *word, u64 bits)
{
    __atomic_store_n(word, bits, __ATOMIC_RELEASE);
}

static void add_form(const char *form, size_t len, size_t period, void *context)
{
    struct filter_words *bitmap = context;
    struct value_filter *shared = bitmap->shared;
    size_t grams = len - FILTER_GRAM + 1;
    for (size_t run = 0; run < grams; run += period) {
        for (size_t at = run; at < MIN(run + FILTER_RUN, grams); at++) {
            u64 gram = gram_at(form + at);
            if (gram_repeats(gram))
                continue;
            u64 hash = filter_hash(shared->multiplier, gram), bits = filter_bits(shared, hash);
            u64 *word = &bitmap->words[hash & shared->mask];
            bitmap->grams += (*word & bits) != bits;
            publish(word, *word | bits);
            if (gram & shared->unused)
                publish(&shared->unused, 0);
        }
    }
}

static void add_forms(struct filter_words *bitmap, const struct value_store *store,
                      const struct stored_value *value)
{
    forms_each(store->block + value->at, value->len,
               value->has_few_forms ? FORMS_COMMONEST : FORMS_ALL, add_form, bitmap);
}

/* Every live gram is in both the old word and the new, so a reader may see either. */
static void rebuild(struct filter_writer *filter, const struct value_store *store)
{
    struct value_filter *shared = filter->shared;
    size_t size = (shared->mask + 1) * sizeof(u64);
    struct filter_words clean = {shared, xalloc(size), 0};
    array_each(value, &store->list) {
        if (value->len >= MATCH_LEN)
            add_forms(&clean, store, value);
    }
    for (size_t i = 0; i <= shared->mask; i++)
        publish(&shared->words[i], clean.words[i]);
    sodium_memzero(clean.words, size);
    free(clean.words);
    filter->grams = clean.grams;
    filter->stale = 0;
}

/*
 * Doubles the filter. Both halves start out equal, so a reader gets the same answers with the old
 * mask and the new.
 */
static void double_words(struct value_filter *shared)
{
    size_t count = shared->mask + 1;
    memcpy(shared->words + count, shared->words, count * sizeof(u64));
    publish(&shared->mask, 2 * count - 1);
}

static bool should_grow(const struct filter_writer *filter)
{
    size_t words = filter->shared->mask + 1;
    return words < FILTER_WORDS && filter->grams > words * GRAMS_PER_WORD;
}

static void choose_patterns(struct value_filter *shared)
{
    u8 bits[FILTER_PATTERNS][BITS_PER_GRAM];
    randombytes_buf(bits, sizeof(bits));
    for (size_t i = 0; i < FILTER_PATTERNS; i++) {
        u64 pattern = 0;
        for (size_t lane = 0; lane < BITS_PER_GRAM; lane++)
            pattern |= 1ULL << (lane * LANE_BITS + bits[i][lane] % LANE_BITS);
        publish(&shared->patterns[i], pattern);
    }
}

void filter_init(struct filter_writer *filter, struct value_filter *shared)
{
    choose_patterns(shared);
    u64 multiplier;
    randombytes_buf(&multiplier, sizeof(multiplier));
    publish(&shared->multiplier, multiplier | 1);
    publish(&shared->mask, WORDS_MIN - 1);
    publish(&shared->unused, FILTER_HIGH_BITS);
    *filter = (struct filter_writer){.shared = shared};
}

void filter_add(struct filter_writer *filter, const struct value_store *store,
                struct stored_value *value)
{
    struct value_filter *shared = filter->shared;
    struct filter_words live = {shared, shared->words, filter->grams};
    value->has_few_forms = filter->grams > GRAMS_CROWDED;
    add_forms(&live, store, value);
    filter->grams = live.grams;
    while (should_grow(filter)) {
        double_words(shared);
        rebuild(filter, store);
    }
}

void filter_forget(struct filter_writer *filter, const struct value_store *store, size_t len)
{
    filter->stale += len;
    if (filter->stale > store->live / 2 + filter->shared->mask / WORDS_PER_STALE_BYTE)
        rebuild(filter, store);
}

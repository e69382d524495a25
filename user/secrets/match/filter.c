#include "secrets/match/filter.h"

#include <sodium.h>

#include "secrets/match/forms.h"

#define WORDS_MIN 8192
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

static size_t words_in_use(const struct value_filter *shared)
{
    return shared->mask / sizeof(u64) + 1;
}

static void use_words(struct value_filter *shared, size_t count)
{
    publish(&shared->mask, (count - 1) * sizeof(u64));
}

static void add_form(const char *form, size_t len, size_t period, void *context)
{
    struct filter_words *bitmap = context;
    struct value_filter *shared = bitmap->shared;
    const struct filter_view view = filter_view_of(shared);
    size_t grams = len - FILTER_GRAM + 1;
    for (size_t run = 0; run < grams; run += period) {
        for (size_t at = run; at < MIN(run + FILTER_RUN, grams); at++) {
            u64 gram = load_word(form + at);
            if (gram_repeats(gram))
                continue;
            u64 hash = filter_hash(&view, gram), bits = filter_bits(shared->patterns, hash);
            u64 *word = &bitmap->words[filter_offset(shared->mask, hash) / sizeof(u64)];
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
    size_t size = words_in_use(shared) * sizeof(u64);
    struct filter_words clean = {shared, xalloc(size), 0};
    array_each(value, &store->list) {
        if (value->len >= MATCH_LEN)
            add_forms(&clean, store, value);
    }
    for (size_t i = 0; i < words_in_use(shared); i++)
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
    size_t count = words_in_use(shared);
    memcpy(shared->words + count, shared->words, count * sizeof(u64));
    use_words(shared, 2 * count);
}

static bool should_grow(const struct filter_writer *filter)
{
    size_t words = words_in_use(filter->shared);
    return words < FILTER_WORDS && filter->grams > words * GRAMS_PER_WORD;
}

/* Each two bytes have one bit, so a gram sets about four bits of its word. */
static void choose_patterns(struct value_filter *shared)
{
    u8 bits[sizeof(shared->patterns) / 2];
    randombytes_buf(bits, sizeof(bits));
    for (size_t i = 0; i < sizeof(bits); i++)
        memcpy(shared->patterns + 2 * i, &(uint16_t){1 << bits[i] % 16}, sizeof(uint16_t));
}

void filter_init(struct filter_writer *filter, struct value_filter *shared)
{
    choose_patterns(shared);
    u64 multiplier;
    randombytes_buf(&multiplier, sizeof(multiplier));
    publish(&shared->multiplier, multiplier | 1);
    use_words(shared, WORDS_MIN);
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
    if (filter->stale > store->live / 2 + words_in_use(filter->shared) / WORDS_PER_STALE_BYTE)
        rebuild(filter, store);
}

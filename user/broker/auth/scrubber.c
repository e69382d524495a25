#include "broker/auth/scrubber.h"

#include "base/table.h"
#include "broker/auth/spellings.h"

#define RETIRED_MAX 256
#define FILTER_BITS_PER_GRAM 256
#define FILTER_ORDER_MIN 12
#define FILTER_ORDER_MAX 22
/* What scrubber_likely_start() needs: bytes of a spelling at its home, or secret ones elsewhere. */
#define START_AT_HOME 4
#define START_ELSEWHERE 12

struct scrubbed_value {
    struct value_spellings spellings;
    struct hosts homes;
    bool is_short;
};

struct spelling_gram {
    uint64_t bytes;
    size_t offset; /* in the spelling's secret */
    const struct value_spelling *spelling;
    const struct scrubbed_value *value;
};

/*
 * A gram is a run of width bytes. If the index has a secret's last N grams, a search needs to test
 * only every Nth position of the input. A filter of one bit for each gram rejects nearly all.
 */
struct gram_index {
    ARRAY(struct spelling_gram) grams; /* sorted by their bytes */
    uint64_t *filter;
    unsigned shift; /* takes a hash to a bit of the filter */
};

#define LONG_GRAM 8
#define LONG_STRIDE (SPELLING_LONG - LONG_GRAM + 1)
#define SHORT_GRAM 4
#define SHORT_STRIDE (SPELLING_MIN - SHORT_GRAM + 1)

struct scrubber {
    const struct keyring *keyring;
    uint64_t version;     /* of the keyring, when it was last read */
    struct table *values; /* by a hash of the real value. Those in use come last. */
    struct gram_index long_secrets, short_secrets;
    bool alphabet[256];
    size_t longest;
};

struct scrub_search {
    const struct route *route;
    struct slice bytes;
    char *writable; /* the same bytes, or NULL if matches are not overwritten */
    bool is_last;
    bool found;
};

static void value_free(void *pointer)
{
    struct scrubbed_value *value = pointer;
    spellings_free(&value->spellings);
    hosts_free(&value->homes);
    free(value);
}

static void index_free(struct gram_index *index)
{
    if (index->grams.items)
        explicit_bzero(index->grams.items, index->grams.count * sizeof(*index->grams.items));
    array_free(&index->grams);
    free(take_ptr(index->filter));
}

struct scrubber *scrubber_new(const struct keyring *keyring)
{
    struct scrubber *scrubber = xalloc(sizeof(*scrubber));
    scrubber->keyring = keyring;
    scrubber->values = table_new(SIZE_MAX, value_free); /* follow_keyring() bounds it */
    return scrubber;
}

void scrubber_rest(struct scrubber *scrubber)
{
    index_free(&scrubber->long_secrets);
    index_free(&scrubber->short_secrets);
    table_each(entry, scrubber->values)
        table_remove_entry(scrubber->values, entry);
    scrubber->version = 0;
}

void scrubber_free(struct scrubber **scrubber)
{
    if (!*scrubber)
        return;
    scrubber_rest(*scrubber);
    table_free(&(*scrubber)->values);
    free(take_ptr(*scrubber));
}

static inline uint64_t gram_at(const char *bytes, size_t width)
{
    uint64_t gram = 0;
    memcpy(&gram, bytes, width);
    return gram;
}

static inline size_t filter_bit(uint64_t gram, unsigned shift)
{
    return gram * UINT64_C(0x9e3779b97f4a7c15) >> shift;
}

static int compare_grams(const void *left, const void *right)
{
    const struct spelling_gram *a = left, *b = right;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static void index_finish(struct gram_index *index)
{
    if (!index->grams.count)
        return;
    qsort(index->grams.items, index->grams.count, sizeof(*index->grams.items), compare_grams);
    unsigned order = FILTER_ORDER_MIN;
    while (order < FILTER_ORDER_MAX && (1UL << order) < index->grams.count * FILTER_BITS_PER_GRAM)
        order++;
    index->shift = 64 - order;
    index->filter = xalloc((1UL << order) / 8);
    array_each(gram, &index->grams) {
        size_t bit = filter_bit(gram->bytes, index->shift);
        index->filter[bit / 64] |= UINT64_C(1) << bit % 64;
    }
}

static void index_spelling(struct scrubber *scrubber, const struct scrubbed_value *value,
                           const struct value_spelling *spelling)
{
    struct slice secret = spelling_secret(spelling);
    bool is_long = secret.len >= SPELLING_LONG;
    struct gram_index *index = is_long ? &scrubber->long_secrets : &scrubber->short_secrets;
    size_t width = is_long ? LONG_GRAM : SHORT_GRAM;
    for (size_t at = secret.len - (is_long ? SPELLING_LONG : SPELLING_MIN);
         at + width <= secret.len; at++)
        *array_push(&index->grams) =
            (struct spelling_gram){gram_at(secret.data + at, width), at, spelling, value};
    /* One more byte is the digit that may precede it in base64. */
    scrubber->longest = MAX(scrubber->longest, spelling->text.len + 1);
}

static void learn(struct scrubber *scrubber, const struct brokered *credential)
{
    struct slice real = slice_of(credential->real);
    uint64_t key = keyed_hash(real.data, real.len);
    if (!real.len || table_get(scrubber->values, KEY(key)))
        return;
    struct scrubbed_value *value = table_put(scrubber->values, KEY(key), xalloc(sizeof(*value)));
    spellings_make(&value->spellings, real, slice_of(credential->decoy));
    hosts_add_all(&value->homes, &credential->home_patterns);
    value->is_short = real.len < SPELLING_LONG;
    for (const char *c = BASE64 "-_.=%\\"; *c; c++)
        scrubber->alphabet[(uint8_t)*c] = true;
    for (size_t i = 0; i < real.len; i++)
        scrubber->alphabet[(uint8_t)real.data[i]] = real.data[i] != '\n';
}

static void follow_keyring(struct scrubber *scrubber)
{
    const struct keyring *keyring = scrubber->keyring;
    if (scrubber->version == keyring->version)
        return;
    scrubber->version = keyring->version;
    /* Of two credentials with one value, the later has the decoy that the sandbox saw last. */
    for (size_t i = keyring->credentials.count; i--;)
        learn(scrubber, keyring->credentials.items[i]);
    while (table_count(scrubber->values) > keyring->credentials.count + RETIRED_MAX)
        table_remove_entry(scrubber->values, table_first(scrubber->values));

    index_free(&scrubber->long_secrets);
    index_free(&scrubber->short_secrets);
    scrubber->longest = 0;
    table_each(entry, scrubber->values) {
        const struct scrubbed_value *value = table_value(entry);
        array_each(spelling, &value->spellings)
            index_spelling(scrubber, value, spelling);
    }
    index_finish(&scrubber->long_secrets);
    index_finish(&scrubber->short_secrets);
}

static bool is_home(const struct scrubbed_value *value, const struct route *route)
{
    return hosts_match(&value->homes, route->host, NULL, route->port);
}

static void try_gram(struct scrub_search *search, const struct spelling_gram *gram, size_t position)
{
    struct slice secret = spelling_secret(gram->spelling);
    size_t at = position - gram->offset;
    if (position < gram->offset || at + secret.len > search->bytes.len ||
        memcmp(search->bytes.data + at, secret.data, secret.len) != 0 ||
        (gram->value->is_short && !is_home(gram->value, search->route)))
        return;
    if (gram->spelling->flip_after && at + secret.len == search->bytes.len && !search->is_last)
        return;
    search->found = true;
    if (search->writable)
        spelling_cover(gram->spelling, search->writable, search->bytes.len, at);
}

static __attribute__((noinline)) void try_position(const struct gram_index *index,
                                                   struct scrub_search *search, uint64_t bytes,
                                                   size_t position)
{
    size_t low = 0, high = index->grams.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->grams.items[middle].bytes < bytes)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < index->grams.count && index->grams.items[low].bytes == bytes; low++)
        try_gram(search, &index->grams.items[low], position);
}

/* Every byte of every response passes here, so the width and the stride must be constants. */
static inline __attribute__((always_inline)) void
scan(const struct gram_index *index, struct scrub_search *search, size_t width, size_t stride)
{
    const uint64_t *filter = index->filter;
    const struct slice bytes = search->bytes;
    const unsigned shift = index->shift;
    if (!filter)
        return;
    for (size_t at = 0; at + width <= bytes.len; at += stride) {
        uint64_t gram = gram_at(bytes.data + at, width);
        size_t bit = filter_bit(gram, shift);
        if (__builtin_expect(filter[bit / 64] >> bit % 64 & 1, 0))
            try_position(index, search, gram, at);
    }
}

static bool search_all(struct scrubber *scrubber, struct scrub_search *search)
{
    follow_keyring(scrubber);
    scan(&scrubber->long_secrets, search, LONG_GRAM, LONG_STRIDE);
    scan(&scrubber->short_secrets, search, SHORT_GRAM, SHORT_STRIDE);
    return search->found;
}

bool scrubber_finds(struct scrubber *scrubber, const struct route *route, struct slice bytes)
{
    return search_all(scrubber, &(struct scrub_search){route, bytes, .is_last = true});
}

bool scrubber_cover(struct scrubber *scrubber, const struct route *route, char *data, size_t len,
                    bool is_last)
{
    return search_all(scrubber, &(struct scrub_search){route, {data, len}, data, is_last, false});
}

size_t scrubber_open_end(struct scrubber *scrubber, struct slice bytes)
{
    follow_keyring(scrubber);
    size_t len = 0, limit = MIN(bytes.len, scrubber->longest);
    while (len < limit && scrubber->alphabet[(uint8_t)bytes.data[bytes.len - len - 1]])
        len++;
    return len;
}

/* The length of the longest end of the bytes that starts the text, or 0 if it is under min. */
static size_t overlap(struct slice bytes, struct slice text, size_t min)
{
    bytes = slice_tail(bytes, text.len);
    const char *at = bytes.data;
    for (; min <= text.len && (at = memmem(at, slice_end(bytes) - at, text.data, min)); at++) {
        if (!memcmp(at, text.data, slice_end(bytes) - at))
            return slice_end(bytes) - at;
    }
    return 0;
}

size_t scrubber_likely_start(struct scrubber *scrubber, const struct route *route,
                             struct slice bytes)
{
    follow_keyring(scrubber);
    size_t longest = 0;
    table_each(entry, scrubber->values) {
        const struct scrubbed_value *value = table_value(entry);
        array_each(spelling, &value->spellings) {
            size_t len = overlap(bytes, slice_of_buffer(&spelling->text), START_AT_HOME);
            if (!len || !is_home(value, route))
                len = overlap(bytes, spelling_secret(spelling), START_ELSEWHERE);
            longest = MAX(longest, len);
        }
    }
    return longest;
}

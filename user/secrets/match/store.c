#include "secrets/match/store.h"

#include <ctype.h>

#include "secrets/match/guarded.h"
#include "secrets/matcher.h"

#define BLOCK_MIN 2048
#define FEW_FORMS_SHARE 12
/* Bounds the work for each probe. A value is still found by the grams that few others share. */
#define CHAIN_MAX 32
/*
 * A match must have this many characters that is_predictable() does not predict. A whole value
 * needs fewer than a part of one.
 */
#define UNPREDICTABLE_IN_PART 6
#define UNPREDICTABLE_IN_WHOLE 4

static u32 *chain_of(const struct value_store *store, u64 gram)
{
    int bits = __builtin_ctzll(store->capacity);
    return &store->first[(gram | FILTER_CASE_BITS) * store->multiplier >> (64 - bits)];
}

static bool chain_is_full(const struct value_store *store, u32 link)
{
    size_t count = 0;
    for (; link; link = store->next[link - 1])
        count++;
    return count >= CHAIN_MAX;
}

static struct stored_value *append(struct value_store *store, const char *text, size_t len,
                                   void *owner)
{
    struct stored_value *value = array_push(&store->list);
    *value = (struct stored_value){.owner = owner, .at = store->used, .len = len};
    memcpy(store->block + store->used, text, len);
    for (size_t i = 0; i + FILTER_GRAM <= len; i++) {
        u32 *chain = chain_of(store, load_word(text + i));
        if (gram_repeats(load_word(text + i)) || chain_is_full(store, *chain))
            continue;
        store->next[store->used + i] = *chain;
        *chain = store->used + i + 1;
    }
    store->used += len;
    store->live += len;
    store->short_count += len < MATCH_LEN;
    store->any_space |= memchr(text, ' ', len) != NULL;
    return value;
}

/* Moves the live values to a new block, which leaves room for more. */
static void repack(struct value_store *store, size_t more)
{
    struct value_store packed = {.capacity = BLOCK_MIN};
    while (packed.capacity < (store->live + more) * 3 / 2)
        packed.capacity *= 2;
    packed.block = guarded_alloc(packed.capacity);
    packed.first = xalloc(packed.capacity * sizeof(u32));
    packed.next = xalloc(packed.capacity * sizeof(u32));
    randombytes_buf(&packed.multiplier, sizeof(packed.multiplier));
    packed.multiplier |= 1;

    array_each(value, &store->list) {
        if (value->len)
            append(&packed, store->block + value->at, value->len, value->owner)->has_few_forms =
                value->has_few_forms;
    }
    store_free(store);
    *store = packed;
}

struct stored_value *store_add(struct value_store *store, const char *text, size_t len, void *owner)
{
    if (store->used + len > store->capacity)
        repack(store, len);
    return append(store, text, len, owner);
}

static void unlink_place(struct value_store *store, u32 place)
{
    u32 *link = chain_of(store, load_word(store->block + place));
    while (*link && *link != place + 1)
        link = &store->next[*link - 1];
    if (*link)
        *link = store->next[place];
}

size_t store_remove(struct value_store *store, const void *owner)
{
    size_t removed = 0;
    array_each(value, &store->list) {
        if (value->owner != owner || !value->len)
            continue;
        for (size_t i = 0; i + FILTER_GRAM <= value->len; i++)
            unlink_place(store, value->at + i);
        sodium_memzero(store->block + value->at, value->len);
        store->live -= value->len;
        if (value->len < MATCH_LEN)
            store->short_count--;
        else
            removed += value->has_few_forms ? value->len / FEW_FORMS_SHARE : value->len;
        value->len = 0;
    }
    return removed;
}

static struct stored_value *value_at(const struct value_store *store, u32 place)
{
    size_t low = 0, high = store->list.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (store->list.items[middle].at <= place)
            low = middle;
        else
            high = middle;
    }
    return &store->list.items[low];
}

/* Whether a character goes on with a count (abc, 321) or a repeat (aaa, abab). */
static bool is_predictable(const char *text, size_t at)
{
    if (at && abs(text[at] - text[at - 1]) <= 1)
        return true;
    for (size_t period = 2; period <= 4 && period < at; period++) {
        if (text[at] == text[at - period] && text[at - 1] == text[at - 1 - period])
            return true;
    }
    return false;
}

static bool is_distinctive(const char *run, size_t len, bool whole)
{
    size_t wanted = whole ? UNPREDICTABLE_IN_WHOLE : UNPREDICTABLE_IN_PART;
    for (size_t i = 0; i < len && wanted; i++)
        wanted -= !is_predictable(run, i);
    return !wanted;
}

struct store_search {
    const char *text;
    size_t len;
    bool any_case;
    run_handler *handler;
    void *context;
};

static bool same(const struct store_search *search, char a, char b)
{
    return a == b || (search->any_case && tolower((u8)a) == tolower((u8)b));
}

static bool is_hex_at(const struct store_search *search, size_t at)
{
    return at < search->len && isxdigit((u8)search->text[at]);
}

/* A long log of hashes and numbers holds any eight hexadecimal digits sooner or later. */
static bool is_inside_number(const struct store_search *search, size_t start, size_t end)
{
    for (size_t at = start; at < end; at++) {
        if (!is_hex_at(search, at))
            return false;
    }
    bool after_escape = start >= 3 && search->text[start - 3] == '%';
    return (start && is_hex_at(search, start - 1) && !after_escape) || is_hex_at(search, end);
}

/*
 * Compares the text with a value in both directions from a gram that they may share, and reports a
 * long enough run.
 */
static void extend(struct value_store *store, const struct store_search *search, size_t at,
                   u32 place)
{
    struct stored_value *value = value_at(store, place);
    if (store->searched + at + FILTER_GRAM <= value->found_to)
        return;

    const char *known = store->block + place, *text = search->text + at;
    size_t ahead = 0, ahead_max = MIN(search->len - at, value->at + value->len - place);
    size_t back = 0, back_max = MIN(at, place - value->at);
    while (ahead < ahead_max && same(search, text[ahead], known[ahead]))
        ahead++;
    while (back < back_max && same(search, *(text - back - 1), *(known - back - 1)))
        back++;
    if (back + ahead < MIN(MATCH_LEN, value->len) ||
        (value->len < MATCH_LEN && is_inside_number(search, at - back, at + ahead)))
        return;

    value->found_to = store->searched + at + ahead;
    if (is_distinctive(known - back, back + ahead, back + ahead == value->len))
        search->handler(value, at - back, at + ahead, search->context);
}

size_t store_match_min(const struct value_store *store)
{
    return store->short_count ? MATCH_SHORT_MIN : MATCH_LEN;
}

void store_find(struct value_store *store, const char *text, size_t len, bool any_case,
                run_handler *handler, void *context)
{
    const struct store_search search = {text, len, any_case, handler, context};
    size_t step = store->short_count ? 1 : FILTER_GRAM;
    for (size_t at = 0; store->live && at + FILTER_GRAM <= len; at += step) {
        u64 gram = load_word(text + at);
        for (u32 link = *chain_of(store, gram); link; link = store->next[link - 1]) {
            if ((load_word(store->block + link - 1) | FILTER_CASE_BITS) ==
                (gram | FILTER_CASE_BITS))
                extend(store, &search, at, link - 1);
        }
    }
    store->searched += len;
}

bool store_piece_at(const struct value_store *store, const char *text, size_t len, size_t at,
                    struct value_piece *piece)
{
    *piece = (struct value_piece){.start = at, .end = at};
    for (u32 link = *chain_of(store, load_word(text + at)); link; link = store->next[link - 1]) {
        const struct stored_value *value = value_at(store, link - 1);
        size_t position = link - 1 - value->at, end = at;
        while (end < len && position + end - at < value->len &&
               text[end] == store->block[link - 1 + end - at])
            end++;
        if (end > piece->end && value->len >= MATCH_LEN)
            *piece = (struct value_piece){value->owner, at, end, position, value->len};
    }
    return piece->end - at >= FILTER_GRAM;
}

void store_free(struct value_store *store)
{
    array_free(&store->list);
    sodium_free(store->block);
    free(store->first);
    free(store->next);
    *store = (struct value_store){0};
}

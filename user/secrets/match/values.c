#include "secrets/match/values.h"

#include <ctype.h>

#include "secrets/matcher.h"
#include "secrets/match/gram.h"
#include "secrets/match/guarded.h"

#define BLOCK_MIN 2048
#define THIN_SHARE 12
/* Bounds the work for each probe. A value is still found by the grams that few others share. */
#define CHAIN_MAX 32
/* Characters that do not follow from those before them: so many make a part, or all, telling. */
#define SURPRISES_IN_PART 6
#define SURPRISES_IN_WHOLE 4

static u32 *chain_of(const struct values *values, u64 gram)
{
    int bits = __builtin_ctzll(values->capacity);
    return &values->first[(gram | FILTER_CASE_BITS) * values->multiplier >> (64 - bits)];
}

static bool chain_is_full(const struct values *values, u32 link)
{
    size_t count = 0;
    for (; link; link = values->next[link - 1])
        count++;
    return count >= CHAIN_MAX;
}

static struct value *append(struct values *values, const char *text, size_t len, void *owner)
{
    struct value *value = array_push(&values->list);
    *value = (struct value){.owner = owner, .at = values->used, .len = len};
    memcpy(values->block + values->used, text, len);
    for (size_t i = 0; i + FILTER_GRAM <= len; i++) {
        u32 *chain = chain_of(values, gram_at(text + i));
        if (gram_repeats(gram_at(text + i)) || chain_is_full(values, *chain))
            continue;
        values->next[values->used + i] = *chain;
        *chain = values->used + i + 1;
    }
    values->used += len;
    values->live += len;
    values->short_count += len < MATCH_LEN;
    values->any_space |= memchr(text, ' ', len) != NULL;
    return value;
}

/* Moves the live values to a new block, which leaves room for more. */
static void repack(struct values *values, size_t more)
{
    struct values packed = {.capacity = BLOCK_MIN};
    while (packed.capacity < (values->live + more) * 3 / 2)
        packed.capacity *= 2;
    packed.block = guarded_alloc(packed.capacity);
    packed.first = xalloc(packed.capacity * sizeof(u32));
    packed.next = xalloc(packed.capacity * sizeof(u32));
    randombytes_buf(&packed.multiplier, sizeof(packed.multiplier));
    packed.multiplier |= 1;

    array_each(value, &values->list) {
        if (value->len)
            append(&packed, values->block + value->at, value->len, value->owner)->thin =
                value->thin;
    }
    values_free(values);
    *values = packed;
}

struct value *values_add(struct values *values, const char *text, size_t len, void *owner)
{
    if (values->used + len > values->capacity)
        repack(values, len);
    return append(values, text, len, owner);
}

static void unlink_place(struct values *values, u32 place)
{
    u32 *link = chain_of(values, gram_at(values->block + place));
    while (*link && *link != place + 1)
        link = &values->next[*link - 1];
    if (*link)
        *link = values->next[place];
}

size_t values_remove(struct values *values, const void *owner)
{
    size_t removed = 0;
    array_each(value, &values->list) {
        if (value->owner != owner || !value->len)
            continue;
        for (size_t i = 0; i + FILTER_GRAM <= value->len; i++)
            unlink_place(values, value->at + i);
        sodium_memzero(values->block + value->at, value->len);
        values->live -= value->len;
        if (value->len < MATCH_LEN)
            values->short_count--;
        else
            removed += value->thin ? value->len / THIN_SHARE : value->len;
        value->len = 0;
    }
    return removed;
}

static struct value *value_at(const struct values *values, u32 place)
{
    size_t low = 0, high = values->list.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (values->list.items[middle].at <= place)
            low = middle;
        else
            high = middle;
    }
    return &values->list.items[low];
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

static bool is_telling(const char *run, size_t len, bool whole)
{
    size_t wanted = whole ? SURPRISES_IN_WHOLE : SURPRISES_IN_PART;
    for (size_t i = 0; i < len && wanted; i++)
        wanted -= !is_predictable(run, i);
    return !wanted;
}

struct search {
    const char *text;
    size_t len;
    bool any_case;
    run_handler *handler;
    void *context;
};

static bool same(const struct search *search, char a, char b)
{
    return a == b || (search->any_case && tolower((u8)a) == tolower((u8)b));
}

static bool is_hex_at(const struct search *search, size_t at)
{
    return at < search->len && isxdigit((u8)search->text[at]);
}

/* A long log of hashes and numbers holds any eight hexadecimal digits sooner or later. */
static bool is_inside_number(const struct search *search, size_t start, size_t end)
{
    for (size_t at = start; at < end; at++) {
        if (!is_hex_at(search, at))
            return false;
    }
    bool after_escape = start >= 3 && search->text[start - 3] == '%';
    return (start && is_hex_at(search, start - 1) && !after_escape) || is_hex_at(search, end);
}

/* Follows text and value both ways from a gram that they may share. */
static void extend(struct values *values, const struct search *search, size_t at, u32 place)
{
    struct value *value = value_at(values, place);
    if (values->searched + at + FILTER_GRAM <= value->found_to)
        return;

    const char *known = values->block + place, *text = search->text + at;
    size_t ahead = 0, ahead_max = MIN(search->len - at, value->at + value->len - place);
    size_t back = 0, back_max = MIN(at, place - value->at);
    while (ahead < ahead_max && same(search, text[ahead], known[ahead]))
        ahead++;
    while (back < back_max && same(search, *(text - back - 1), *(known - back - 1)))
        back++;
    if (back + ahead < MIN(MATCH_LEN, value->len) ||
        (value->len < MATCH_LEN && is_inside_number(search, at - back, at + ahead)))
        return;

    value->found_to = values->searched + at + ahead;
    if (is_telling(known - back, back + ahead, back + ahead == value->len))
        search->handler(value, at - back, at + ahead, search->context);
}

size_t values_match_min(const struct values *values)
{
    return values->short_count ? MATCH_SHORT_MIN : MATCH_LEN;
}

void values_find(struct values *values, const char *text, size_t len, bool any_case,
                 run_handler *handler, void *context)
{
    const struct search search = {text, len, any_case, handler, context};
    size_t step = values->short_count ? 1 : FILTER_GRAM;
    for (size_t at = 0; values->live && at + FILTER_GRAM <= len; at += step) {
        u64 gram = gram_at(text + at);
        for (u32 link = *chain_of(values, gram); link; link = values->next[link - 1]) {
            if ((gram_at(values->block + link - 1) | FILTER_CASE_BITS) == (gram | FILTER_CASE_BITS))
                extend(values, &search, at, link - 1);
        }
    }
    values->searched += len;
}

bool values_piece_at(const struct values *values, const char *text, size_t len, size_t at,
                     struct value_piece *piece)
{
    *piece = (struct value_piece){.start = at, .end = at};
    for (u32 link = *chain_of(values, gram_at(text + at)); link; link = values->next[link - 1]) {
        const struct value *value = value_at(values, link - 1);
        size_t position = link - 1 - value->at, end = at;
        while (end < len && position + end - at < value->len &&
               text[end] == values->block[link - 1 + end - at])
            end++;
        if (end > piece->end && value->len >= MATCH_LEN)
            *piece = (struct value_piece){value->owner, at, end, position, value->len};
    }
    return piece->end - at >= FILTER_GRAM;
}

void values_free(struct values *values)
{
    array_free(&values->list);
    sodium_free(values->block);
    free(values->first);
    free(values->next);
    *values = (struct values){0};
}

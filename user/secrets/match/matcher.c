#include "secrets/matcher.h"

#include "base/table.h"
#include "secrets/match/decoder.h"
#include "secrets/match/filter.h"
#include "secrets/match/short_filter.h"

/* How far around a hit to decode: room for MATCH_LEN characters in the longest form. */
#define MARGIN 256
/* More than there are ways to stack the decoder's layers, so no name is ever evicted. */
#define ENCODINGS_MAX 32768

struct matcher {
    struct value_store store;
    struct filter_writer filter;
    struct short_filter short_filter;
    struct decoder *decoder;
    struct table *encodings;
};

struct matcher *matcher_new(struct value_filter *filter)
{
    struct matcher *matcher = xalloc(sizeof(*matcher));
    matcher->decoder = decoder_new(&matcher->store);
    matcher->encodings = table_new(ENCODINGS_MAX, free);
    filter_init(&matcher->filter, filter);
    return matcher;
}

void matcher_free(struct matcher **matcher)
{
    if (!*matcher)
        return;
    decoder_free(&(*matcher)->decoder);
    short_filter_free(&(*matcher)->short_filter);
    store_free(&(*matcher)->store);
    table_free(&(*matcher)->encodings);
    free(take_ptr(*matcher));
}

bool matcher_add(struct matcher *matcher, const char *value, size_t len, void *owner)
{
    if (len < MATCH_SHORT_MIN)
        return true;
    struct stored_value *added =
        store_add(&matcher->store, value, MIN(len, MATCH_VALUE_MAX), owner);
    if (len < MATCH_LEN)
        short_filter_add(&matcher->short_filter, &matcher->store, added);
    else
        filter_add(&matcher->filter, &matcher->store, added);
    return !added->has_few_forms;
}

void matcher_remove(struct matcher *matcher, void *owner)
{
    filter_forget(&matcher->filter, &matcher->store, store_remove(&matcher->store, owner));
}

/*
 * A long range is searched in overlapping pieces. A value on a border is then found in both, and
 * merge() joins the two matches.
 */
static void search_range(struct matcher *matcher, const char *data, size_t start, size_t end,
                         bool is_name, raw_matches *matches)
{
    for (; end - start > DECODER_INPUT_MAX; start += DECODER_INPUT_MAX - 2 * MARGIN)
        decoder_search(matcher->decoder, data, start, start + DECODER_INPUT_MAX, is_name, matches);
    decoder_search(matcher->decoder, data, start, end, is_name, matches);
}

/* The first offset, at from or later, where a pre-filter expects a value; or len. */
typedef size_t hit_finder(const struct matcher *matcher, const char *data, size_t len, size_t from);

static size_t next_long_hit(const struct matcher *matcher, const char *data, size_t len,
                            size_t from)
{
    return filter_next_hit(matcher->filter.shared, data, len, from);
}

static size_t next_short_hit(const struct matcher *matcher, const char *data, size_t len,
                             size_t from)
{
    return short_filter_next_hit(&matcher->short_filter, data, len, from);
}

static void search_hits(struct matcher *matcher, hit_finder *next_hit, const char *data, size_t len,
                        raw_matches *matches)
{
    size_t hit = next_hit(matcher, data, len, 0);
    while (hit < len) {
        size_t start = hit - MIN(hit, MARGIN), end;
        do {
            end = MIN(hit + MARGIN, len);
            hit = next_hit(matcher, data, len, hit + FILTER_GRAM);
        } while (hit < len && hit < end + MARGIN);
        search_range(matcher, data, start, end, false, matches);
    }
}

static int compare(uintptr_t a, uintptr_t b)
{
    return (a > b) - (a < b);
}

static int by_place(const void *left, const void *right)
{
    const struct raw_match *a = left, *b = right;
    return compare(a->start, b->start) ?: compare(a->end, b->end);
}

static int by_owner(const void *left, const void *right)
{
    const struct raw_match *a = left, *b = right;
    return compare((uintptr_t)a->owner, (uintptr_t)b->owner) ?: by_place(a, b);
}

/*
 * Merges two matches of one occurrence. The decoding that shows most of the value names the
 * encoding. In a tie, the one with fewer layers does.
 */
static void merge_into(struct raw_match *kept, const struct raw_match *other)
{
    size_t start = kept->start, end = MAX(kept->end, other->end);
    if ((compare(other->characters, kept->characters) ?: compare(kept->layers, other->layers)) > 0)
        *kept = *other;
    kept->start = start;
    kept->end = end;
}

/* Leaves one match for each occurrence, in the order of the input. */
static void merge(raw_matches *matches)
{
    if (matches->count < 2)
        return;
    qsort(matches->items, matches->count, sizeof(struct raw_match), by_owner);
    struct raw_match *kept = matches->items;
    for (size_t i = 1; i < matches->count; i++) {
        const struct raw_match *next = &matches->items[i];
        if (next->owner == kept->owner && next->start < kept->end)
            merge_into(kept, next);
        else
            *++kept = *next;
    }
    matches->count = kept - matches->items + 1;
    qsort(matches->items, matches->count, sizeof(struct raw_match), by_place);
}

static const char *intern(struct table *encodings, const char *name)
{
    return table_peek(encodings, TEXT_KEY(name))
               ?: table_put(encodings, TEXT_KEY(name), xstrdup(name));
}

void matcher_find(struct matcher *matcher, const char *data, size_t len, enum match_mode mode,
                  match_handler *handler, void *context)
{
    if (len < store_match_min(&matcher->store) || !matcher->store.live)
        return;

    raw_matches matches = {0};
    if (mode == MATCH_BULK)
        search_hits(matcher, next_long_hit, data, len, &matches);
    else
        search_range(matcher, data, 0, len, mode == MATCH_NAME, &matches);
    if (mode == MATCH_BULK && matcher->store.short_count)
        search_hits(matcher, next_short_hit, data, len, &matches);
    merge(&matches);

    array_each(match, &matches) {
        const char *encoding = intern(matcher->encodings, match->encoding);
        handler(&(struct value_match){match->owner, match->start, match->end, encoding,
                                      match->is_short},
                context);
    }
    array_free(&matches);
}

void matcher_find_pieces(struct matcher *matcher, const char *data, size_t len,
                         piece_handler *handler, void *context)
{
    for (size_t at = 0; matcher->store.live && at + FILTER_GRAM <= len; at++) {
        struct value_piece piece;
        if (!filter_has(matcher->filter.shared, data + at) ||
            !store_piece_at(&matcher->store, data, len, at, &piece))
            continue;
        if (piece.end - piece.start < MATCH_LEN)
            handler(&piece, context);
        at = piece.end - 1;
    }
}

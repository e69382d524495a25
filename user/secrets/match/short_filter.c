#include "secrets/match/short_filter.h"

#include <sodium.h>

#include "secrets/match/forms.h"

#define BITS_LOG 18
/* The forms of removed values only cost time, so they stay until they outnumber the rest. */
#define STALE_ALLOWED 64

static u64 bit_of(const struct short_filter *filter, u64 gram)
{
    return (gram | FILTER_CASE_BITS) * filter->multiplier >> (64 - BITS_LOG);
}

static u64 head_of(u64 gram)
{
    gram |= FILTER_CASE_BITS;
    return keyed_hash(&gram, sizeof(gram));
}

static void add_form(const char *form, _unused_ size_t len, _unused_ size_t period, void *context)
{
    struct short_filter *filter = context;
    u64 bit = bit_of(filter, load_word(form)), head = head_of(load_word(form));
    filter->bits[bit / 64] |= 1ULL << bit % 64;
    table_put(filter->heads, KEY(head), filter);
}

static void add_value(struct short_filter *filter, const struct value_store *store,
                      const struct stored_value *value)
{
    forms_each(store->block + value->at, value->len, FORMS_UNMIXED, add_form, filter);
    filter->added++;
}

static void rebuild(struct short_filter *filter, const struct value_store *store)
{
    short_filter_free(filter);
    filter->heads = table_new(SIZE_MAX, NULL); /* the number of values bounds it */
    filter->bits = xalloc((1 << BITS_LOG) / 8);
    randombytes_buf(&filter->multiplier, sizeof(filter->multiplier));
    filter->multiplier |= 1;
    array_each(value, &store->list) {
        if (value->len && value->len < MATCH_LEN)
            add_value(filter, store, value);
    }
}

void short_filter_add(struct short_filter *filter, const struct value_store *store,
                      const struct stored_value *value)
{
    if (!filter->heads || filter->added > 2 * store->short_count + STALE_ALLOWED)
        rebuild(filter, store);
    else
        add_value(filter, store, value);
}

size_t short_filter_next_hit(const struct short_filter *filter, const char *data, size_t len,
                             size_t from)
{
    u64 gram = 0;
    for (size_t at = from; filter->heads && at < len; at++) {
        if (data[at] == '\n' || data[at] == '\r')
            continue;
        gram = gram >> 8 | (u64)(u8)data[at] << 56;
        u64 bit = bit_of(filter, gram);
        if (!(filter->bits[bit / 64] >> bit % 64 & 1))
            continue;
        u64 head = head_of(gram);
        if (table_peek(filter->heads, KEY(head)))
            return at + 1 - MIN(at + 1 - from, FILTER_GRAM);
    }
    return len;
}

void short_filter_free(struct short_filter *filter)
{
    table_free(&filter->heads);
    free(filter->bits);
    *filter = (struct short_filter){0};
}

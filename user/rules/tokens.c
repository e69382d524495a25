/*
 * Finding tokens by their shapes. A search hashes every three bytes of the text, and looks closer
 * only where they end a shape's anchor. So its cost hardly depends on the number of shapes.
 */
#include "rules/tokens.h"

#include <ctype.h>
#include <endian.h>

#include "rules/index.h"

#define GRAM 3
#define SIEVE_BITS 15
#define BUCKETS 256
/* So much base64 before a '+' or a '/' shows that these are digits of it, and no separators. */
#define BASE64_RUN 24

struct entry {
    struct shape *shape;
    const struct anchor *anchor;
    const struct credential_kind *kind;
    size_t rank; /* of two with prefixes equally long, the lower wins */
};

struct entries {
    const struct entry **items;
    size_t count, capacity;
};

struct token_index {
    ARRAY(struct entry) all;
    struct entries by_first_byte[BUCKETS]; /* those that start with their anchor */
    struct entries others;
    struct entries by_last_gram[BUCKETS];
    bool has_unanchored;             /* some anchor is too short for the sieve */
    uint8_t sieve[1U << SIEVE_BITS]; /* set for the hash of each anchor's last bytes */
};

/* Three bytes, the first in the lowest bits. */
static uint32_t gram_of(const char *text)
{
    const unsigned char *c = (const unsigned char *)text;
    return c[0] | c[1] << 8 | c[2] << 16;
}

static uint32_t hash_gram(uint32_t gram)
{
    return gram * 0x9e3779b1U >> (32 - SIEVE_BITS);
}

/* It ignores the gram's first byte, which an anchor of two bytes does not have. */
static size_t bucket_of(const char *end)
{
    return ((unsigned char)end[-2] * 31 + (unsigned char)end[-1]) % BUCKETS;
}

static void add_entry(struct token_index *index, const struct entry *entry)
{
    const struct anchor *anchor = entry->anchor;
    bool is_prefix = anchor->len && !anchor->max_offset;
    *array_push(is_prefix ? &index->by_first_byte[(unsigned char)*anchor->text] : &index->others) =
        entry;
    if (anchor->len < GRAM - 1) {
        index->has_unanchored = true;
        return;
    }

    const char *end = anchor->text + anchor->len;
    *array_push(&index->by_last_gram[bucket_of(end)]) = entry;
    if (anchor->len >= GRAM)
        index->sieve[hash_gram(gram_of(end - GRAM))] = 1;
    for (int c = 0; anchor->len < GRAM && c <= UINT8_MAX; c++)
        index->sieve[hash_gram(gram_of((char[]){(char)c, end[-2], end[-1]}))] = 1;
}

struct token_index *token_index_new(const struct rules *rules)
{
    struct token_index *index = xalloc(sizeof(*index));
    /* Backwards, so that the user's kinds win over the built-in ones. */
    for (size_t i = rules->credentials.count, rank = 0; i--;) {
        const struct credential_kind *kind = &rules->credentials.items[i];
        array_each(shape, &kind->shapes)
            *array_push(&index->all) = (struct entry){*shape, shape_anchor(*shape), kind, rank++};
    }
    array_each(entry, &index->all)
        add_entry(index, entry);
    return index;
}

void token_index_free(struct token_index **index)
{
    if (!*index)
        return;
    for (size_t i = 0; i < BUCKETS; i++) {
        array_free(&(*index)->by_first_byte[i]);
        array_free(&(*index)->by_last_gram[i]);
    }
    array_free(&(*index)->others);
    array_free(&(*index)->all);
    free_pointer(index);
}

static bool beats(const struct entry *entry, const struct entry *best)
{
    if (!best)
        return true;
    size_t len = entry->anchor->prefix_len, best_len = best->anchor->prefix_len;
    return len > best_len || (len == best_len && entry->rank < best->rank);
}

bool rules_is_example(const struct rules *rules, const char *random, size_t len)
{
    return len >= EXAMPLE_LEN && table_peek(rules->index->examples, random, EXAMPLE_LEN);
}

bool rules_token_at(const struct rules *rules, const char *text, size_t len, size_t at,
                    struct token *token)
{
    token->kind = NULL;
    if (len - at < 2 || !text[at])
        return false;

    const struct token_index *index = rules->index->tokens;
    const struct entries *lists[] = {&index->by_first_byte[(unsigned char)text[at]],
                                     &index->others};
    const struct entry *best = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        array_each(entry, lists[i]) {
            struct shape_match match;
            if (!anchor_fits((*entry)->anchor, text + at, len - at) || !beats(*entry, best) ||
                !shape_match_at((*entry)->shape, text, len, at, &match))
                continue;
            best = *entry;
            *token = (struct token){best->kind, match.whole, match.group, best->anchor->prefix_len};
        }
    }
    if (best && rules_is_example(rules, text + token->random.start,
                                 token->random.end - token->random.start))
        token->kind = NULL;
    return token->kind;
}

static bool is_alphanumeric(char c)
{
    return (unsigned)((c | 0x20) - 'a') < 26 || (unsigned)(c - '0') < 10;
}

/* Whether the text before this place ends in an escape such as %3D, \n or \u003d. */
static bool follows_escape(const char *text, size_t at)
{
    const unsigned char *c = (const unsigned char *)text + at;
    if (at >= 2 && c[-2] == '\\' && (c[-1] == 'n' || c[-1] == 'r' || c[-1] == 't'))
        return true;
    if (at < 3 || !isxdigit(c[-1]) || !isxdigit(c[-2]))
        return false;
    return c[-3] == '%' || (at >= 6 && !memcmp(c - 6, "\\u00", 4));
}

/* Whether the text before this place ends in a terminal's colour code, as grep's output does. */
static bool follows_colour(const char *text, size_t at)
{
    if (text[--at] != 'm' && text[at] != 'K')
        return false;
    size_t limit = at - MIN(at, strlen("38;2;255;255;255"));
    while (at > limit && (isdigit((unsigned char)text[at - 1]) || text[at - 1] == ';'))
        at--;
    return at >= 2 && text[at - 1] == '[' && text[at - 2] == '\033';
}

/* A dash joins two words, but one that follows no word, as in ${A:-b}, starts none. */
static bool starts_word(const char *text, size_t at)
{
    if (at && text[at - 1] == '-')
        return at < 2 ||
               !(is_alphanumeric(text[at - 2]) || text[at - 2] == '_' || text[at - 2] == '-');
    return !at || !(is_alphanumeric(text[at - 1]) || text[at - 1] == '_') ||
           follows_escape(text, at) || follows_colour(text, at);
}

static bool is_base64(const char *text, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (!is_alphanumeric(text[i]) && text[i] != '+' && text[i] != '/')
            return false;
    }
    return true;
}

/* Enough base64 spells any short prefix by chance. A path has far fewer capitals than base64. */
static bool is_within_base64(const char *text, struct span value)
{
    size_t at = value.start, capitals = 0;
    if (at < BASE64_RUN || !is_base64(text + at - BASE64_RUN, BASE64_RUN + value.end - at))
        return false;
    for (size_t i = 1; i <= BASE64_RUN; i++)
        capitals += !!isupper((unsigned char)text[at - i]);
    return capitals >= BASE64_RUN / 8;
}

/* Tries each word that starts in [from, to]. */
static bool try_words(const struct rules *rules, const char *text, size_t len, size_t from,
                      size_t to, struct token *token)
{
    for (size_t at = from; at <= to; at++) {
        if (starts_word(text, at) && rules_token_at(rules, text, len, at, token) &&
            !(token->value.start == at && is_within_base64(text, token->value)))
            return true;
    }
    token->kind = NULL;
    return false;
}

/* The end of the next gram that passes the sieve, from end on, or more than len. */
static size_t sift(const struct token_index *index, const char *text, size_t len, size_t end)
{
    /* A word is loaded at once wherever its fourth byte is part of the text too. */
    for (uint32_t word; end < len; end++) {
        memcpy(&word, text + end - GRAM, sizeof(word));
        if (index->sieve[hash_gram(le32toh(word) & 0xffffff)])
            break;
    }
    return end;
}

bool rules_next_token(const struct rules *rules, const char *text, size_t len, size_t from,
                      struct token *token)
{
    const struct token_index *index = rules->index->tokens;
    token->kind = NULL;
    if (index->has_unanchored)
        return from < len && try_words(rules, text, len, from, len - 1, token);

    struct span tried = {from, from}; /* no word of it is tried again, however dense the anchors */
    for (size_t end = from + GRAM - 1; end <= len; end++) {
        end = end < GRAM ? end : sift(index, text, len, end);
        array_each(entry, &index->by_last_gram[bucket_of(text + end)]) {
            const struct anchor *anchor = (*entry)->anchor;
            if (end - from < anchor->len + anchor->min_offset ||
                memcmp(text + end - anchor->len, anchor->text, anchor->len) != 0)
                continue;

            size_t at = end - anchor->len, last = at - anchor->min_offset;
            size_t first = at - MIN(anchor->max_offset, at - from);
            if (first < tried.start || first > tried.end)
                tried = (struct span){first, first};
            if (try_words(rules, text, len, tried.end, last, token))
                return true;
            tried.end = MAX(tried.end, last + 1);
        }
    }
    return false;
}

/*
 * Finds tokens by their shapes. Each shape has an anchor, which is plain text that every match
 * holds. A search looks up every three bytes of the text in a table, the sieve, and tries
 * shapes only where an anchor may end. So its cost hardly depends on the number of shapes.
 */
#include "rules/tokens.h"

#include <ctype.h>
#include <endian.h>

#include "rules/index.h"

#define MIN_ANCHOR 2
#define BUCKETS 256
#define TRIPLE_BITS 15
#define SIFTED_AT_ONCE 8
/* So much base64 before a '+' or a '/' shows that these are digits of it, and no separators. */
#define BASE64_RUN 24

struct shape_entry {
    struct shape *shape;
    const struct anchor *anchor;
    const struct credential_kind *kind;
};

struct shape_entries {
    const struct shape_entry **items;
    size_t count, capacity;
};

struct sieve {
    bool triples[1 << TRIPLE_BITS]; /* by a hash of an anchor's last three bytes */
    bool pairs[UINT16_MAX + 1];     /* the anchors of two bytes */
};

struct token_index {
    ARRAY(struct shape_entry) all;
    struct shape_entries by_first_byte[BUCKETS]; /* those that start with plain text */
    struct shape_entries others;
    struct shape_entries by_anchor[BUCKETS];
    bool has_unanchored;
    struct sieve sieve;
};

/* It reads four bytes, and the multiplier's low zeros push the fourth out. */
static size_t hash_of_three(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof(word));
    return (le32toh(word) * 0x9e377900U) >> (32 - TRIPLE_BITS);
}

static uint16_t pair_at(const char *bytes)
{
    uint16_t pair;
    memcpy(&pair, bytes, sizeof(pair));
    return pair;
}

static size_t bucket_of(const char *end)
{
    return ((unsigned char)end[-2] * 31 + (unsigned char)end[-1]) % BUCKETS;
}

static void add_entry(struct token_index *index, const struct shape_entry *entry)
{
    const struct anchor *anchor = entry->anchor;
    unsigned char first = anchor->first;
    *array_push(first ? &index->by_first_byte[first] : &index->others) = entry;
    if (anchor->len < MIN_ANCHOR) {
        index->has_unanchored = true;
        return;
    }

    const char *end = anchor->text + anchor->len;
    *array_push(&index->by_anchor[bucket_of(end)]) = entry;
    if (anchor->len == MIN_ANCHOR)
        index->sieve.pairs[pair_at(end - 2)] = true;
    else
        index->sieve.triples[hash_of_three((char[4]){end[-3], end[-2], end[-1]})] = true;
}

struct token_index *token_index_new(const struct rules *rules)
{
    struct token_index *index = xalloc(sizeof(*index));
    /* Backwards, so that the user's kinds win over the built-in ones. */
    for (size_t i = rules->credentials.count; i--;) {
        const struct credential_kind *kind = &rules->credentials.items[i];
        array_each(shape, &kind->shapes)
            *array_push(&index->all) = (struct shape_entry){*shape, shape_anchor(*shape), kind};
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
        array_free(&(*index)->by_anchor[i]);
    }
    array_free(&(*index)->others);
    array_free(&(*index)->all);
    free_pointer(index);
}

/* The longer prefix wins, then a user's kind, then the longer anchor, then the later kind. */
static bool beats(const struct shape_entry *entry, const struct shape_entry *best)
{
    if (!best)
        return true;
    if (entry->anchor->prefix_len != best->anchor->prefix_len)
        return entry->anchor->prefix_len > best->anchor->prefix_len;
    if (entry->kind->builtin && best->kind->builtin && entry->anchor->len != best->anchor->len)
        return entry->anchor->len > best->anchor->len;
    return entry < best;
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
    const struct shape_entries *lists[] = {&index->by_first_byte[(unsigned char)text[at]],
                                           &index->others};
    const struct shape_entry *best = NULL;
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

/* extra holds the digits beyond letters and numbers. */
static bool is_base64(const char *text, size_t len, const char *extra)
{
    size_t capitals = 0;
    for (size_t i = 0; i < len; i++) {
        if (!is_alphanumeric(text[i]) && (!text[i] || !strchr(extra, text[i])))
            return false;
        capitals += !!isupper((unsigned char)text[i]);
    }
    return capitals >= len / 8; /* a path has far fewer */
}

/* The length of the line break before this place, as it is or as JSON spells it. */
static size_t line_break_before(const char *text, size_t at)
{
    static const char *const breaks[] = {"\r\n", "\n", "\\r\\n", "\\n"};
    for (size_t i = 0; i < ARRAY_SIZE(breaks); i++) {
        size_t len = strlen(breaks[i]);
        if (at >= len && !memcmp(text + at - len, breaks[i], len))
            return len;
    }
    return 0;
}

static bool follows_base64_line(const char *text, struct span value)
{
    static const size_t widths[] = {60, 64, 70, 76};
    size_t end = value.start - line_break_before(text, value.start), len = value.end - value.start;
    for (size_t i = 0; end < value.start && i < ARRAY_SIZE(widths) && widths[i] <= end; i++) {
        size_t start = end - widths[i];
        if (len <= widths[i] && (!start || line_break_before(text, start)) &&
            is_base64(text + start, widths[i], "+/-_"))
            return is_base64(text + value.start, len, "+/-_");
    }
    return false;
}

/* Long base64 holds any short prefix by chance, so a match inside base64 is no token. */
static bool is_within_base64(const char *text, struct span value)
{
    return follows_base64_line(text, value) ||
           (value.start >= BASE64_RUN &&
            is_base64(text + value.start - BASE64_RUN, BASE64_RUN, "+/") &&
            is_base64(text + value.start, value.end - value.start, "+/"));
}

/* Tries each word that starts in a range. A given shape must fit before all are tried. */
static bool try_words(const struct rules *rules, struct shape *shape, const char *text, size_t len,
                      struct span starts, struct token *token)
{
    for (size_t at = starts.start; at < starts.end; at++) {
        if (starts_word(text, at) &&
            (!shape || shape_match_at(shape, text, len, at, &(struct shape_match){0})) &&
            rules_token_at(rules, text, len, at, token) &&
            !(token->value.start == at && is_within_base64(text, token->value)))
            return true;
    }
    token->kind = NULL;
    return false;
}

static bool may_end_anchor(const struct sieve *sieve, const char *end)
{
    return sieve->triples[hash_of_three(end - 3)] | sieve->pairs[pair_at(end - 2)];
}

/* The first place from end on where an anchor may end, or else len. */
static size_t sift(const struct sieve *sieve, const char *text, size_t len, size_t end)
{
    for (; end + SIFTED_AT_ONCE <= len; end += SIFTED_AT_ONCE) {
        unsigned found = 0;
#pragma GCC unroll 8
        for (size_t i = SIFTED_AT_ONCE; i-- > 0;)
            found = 2 * found + may_end_anchor(sieve, text + end + i);
        if (found)
            return end + __builtin_ctz(found);
    }
    while (end < len && !may_end_anchor(sieve, text + end))
        end++;
    return end;
}

bool rules_next_token(const struct rules *rules, const char *text, size_t len, size_t from,
                      struct token *token)
{
    const struct token_index *index = rules->index->tokens;
    token->kind = NULL;
    if (index->has_unanchored)
        return try_words(rules, NULL, text, len, (struct span){from, len}, token);

    for (size_t end = from + MIN_ANCHOR; end <= len; end++) {
        end = end > MIN_ANCHOR ? sift(&index->sieve, text, len, end) : end;
        array_each(entry, &index->by_anchor[bucket_of(text + end)]) {
            const struct anchor *anchor = (*entry)->anchor;
            size_t at = end - anchor->len;
            if (end - from < anchor->len + anchor->min_offset || text[at] != *anchor->text ||
                memcmp(text + at, anchor->text, anchor->len) != 0)
                continue;

            struct span starts = {at - MIN(anchor->max_offset, at - from),
                                  at - anchor->min_offset + 1};
            if (try_words(rules, (*entry)->shape, text, len, starts, token))
                return true;
        }
    }
    return false;
}

#include "protocols/content/classify/model.h"

#include <pthread.h>

#define COST_MAX BITS(13)
#define SEQUENCE_COST BITS(4.5)
#define DROP BITS(36) /* this much ordinary text ends a range */
#define BLOCK 16
#define ESC 0x1b

int8_t pair_weights[1 << 16];

/*
 * A row for each character, and in it a column for each that may follow: first the line break, then
 * printable ASCII. An entry is -log2 of the chance in half bits, as a digit of base 36.
 */
static const char pair_costs[96][97] = {
#include "protocols/content/classify/pair_costs.inc"
};

enum byte_class {
    TEXT,
    NUL,
    CONTROL,
    TAIL,  /* continues a UTF-8 character */
    LATIN, /* starts one of U+0080 to U+00FF, which is how binary data looks as a string */
    LEAD2,
    LEAD3,
    LEAD4,
    INVALID, /* never occurs in UTF-8 */
    CLASSES,
};

/* In bits. The weights of a valid UTF-8 character add up to less than zero. */
static const int8_t class_weights[CLASSES][CLASSES] = {
    /*           text nul control tail latin lead2 lead3 lead4 invalid */
    [TEXT] = {0, -1, 2, 7, 0, 0, 0, 0, 6},    [NUL] = {-1, -3, -1, 0, 0, 0, 0, 0, 0},
    [CONTROL] = {2, -1, 3, 6, 2, 2, 2, 2, 6}, [TAIL] = {0, 0, 3, 3, 5, 0, 0, 0, 6},
    [LATIN] = {7, 0, 7, -1, 7, 7, 7, 7, 7},   [LEAD2] = {7, 0, 7, -2, 7, 7, 7, 7, 7},
    [LEAD3] = {7, 0, 7, -5, 7, 7, 7, 7, 7},   [LEAD4] = {7, 0, 7, -8, 7, 7, 7, 7, 7},
    [INVALID] = {4, 0, 4, 4, 4, 4, 4, 4, 4},
};

static enum byte_class class_of(uint8_t c)
{
    if (c < 0x80)
        return is_text(c) ? TEXT : c ? CONTROL : NUL;
    if (c < 0xc0)
        return TAIL;
    if (c < 0xc2 || c > 0xf4)
        return INVALID;
    return c < 0xc4 ? LATIN : c < 0xe0 ? LEAD2 : c < 0xf0 ? LEAD3 : LEAD4;
}

static int text_index(uint8_t c)
{
    return c == '\t' ? 1 : c < ' ' ? 0 : c - ' ' + 1;
}

static int counted_cost(uint8_t before, uint8_t after)
{
    char digit = pair_costs[text_index(before)][text_index(after)];
    return MIN(is_digit(digit) ? digit - '0' : digit - 'a' + 10, COST_MAX);
}

static int text_cost(uint8_t before, uint8_t after)
{
    int cost = counted_cost(before, after);
    /* A form writes a space as a plus sign. */
    if (before == '+' || after == '+') {
        int spaced = counted_cost(before == '+' ? ' ' : before, after == '+' ? ' ' : after);
        cost = MIN(cost, spaced + BITS(2));
    }
    bool in_sequence = after == before || (after == before + 1 && is_alnum(after));
    return in_sequence ? MIN(cost, SEQUENCE_COST) : cost;
}

static int weight_of(uint8_t before, uint8_t after)
{
    enum byte_class first = class_of(before), second = class_of(after);
    if (first == TEXT && second == TEXT)
        return text_cost(before, after) - NEUTRAL_COST;
    if (before == after && first != NUL && first != TAIL)
        return BITS(-1);
    if (before == ESC && is_one_of(after, "[]("))
        return BITS(-4);
    if (after == ESC && (first == TEXT || first == TAIL))
        return 0;
    if (before == 0xa0 && after == 0xc2) /* spaces that do not break come in rows */
        return 0;
    if (before == 0xc2 && after >= 0x80 && after < 0xa0) /* a C1 control */
        return BITS(4);
    return BITS(class_weights[first][second]);
}

static void fill_weights(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(pair_weights); i++) {
        uint16_t pair = i;
        const uint8_t *bytes = (const uint8_t *)&pair;
        pair_weights[pair] = weight_of(bytes[0], bytes[1]);
    }
}

void model_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_weights);
}

static inline int weigh_block(const uint8_t *at)
{
    int sum = 0;
#pragma GCC unroll 16
    for (int i = 0; i < BLOCK; i++)
        sum += pair_weight(at + i);
    return sum;
}

int model_weigh(struct byte_view text, size_t start, size_t end)
{
    int sum = 0;
    for (; start + BLOCK < end; start += BLOCK)
        sum += weigh_block(text.data + start);
    for (; start + 1 < end; start++)
        sum += pair_weight(text.data + start);
    return sum;
}

/* Finds the range of greatest weight that starts at *at, and moves *at past what was examined. */
static struct weighted_range grow(struct byte_view text, size_t *at, size_t end, int bias)
{
    struct weighted_range best = {*at, *at, 0};
    size_t i = *at;
    for (int sum = 0; i + 1 < end;) {
        sum += pair_weight(text.data + i++) + bias;
        if (sum <= 0 || sum < best.weight - DROP)
            break;
        if (sum <= best.weight)
            continue;
        /* Deep inside random data, whole blocks are taken while the one after them gains too. */
        if (sum > 2 * DROP && i + 2 * BLOCK < end) {
            int block = weigh_block(text.data + i) + BLOCK * bias, next;
            while (block > 0 && i + 2 * BLOCK < end &&
                   (next = weigh_block(text.data + i + BLOCK) + BLOCK * bias) > 0) {
                sum += block;
                i += BLOCK;
                block = next;
            }
        }
        best.weight = sum;
        best.end = i + 1;
    }
    *at = i;
    return best;
}

/*
 * Skips blocks of ordinary text. Returns where a random range may start, and sets *until to where
 * the search by blocks can go on.
 */
static size_t skip_ordinary(struct byte_view text, size_t at, size_t end, int bias, size_t *until)
{
    size_t first = at;
    while (at + BLOCK < end && weigh_block(text.data + at) + BLOCK * bias <= 0)
        at += BLOCK;
    *until = at + BLOCK;
    return at > first ? at - BLOCK : at;
}

struct weighted_range model_find(struct byte_view text, size_t start, size_t end, int bias, int min)
{
    for (size_t at = start, until = start; at + 1 < end;) {
        if (at >= until)
            at = skip_ordinary(text, at, end, bias, &until);
        struct weighted_range range = grow(text, &at, end, bias);
        if (range.weight >= min)
            return range;
    }
    return (struct weighted_range){end, end, 0};
}

bool model_is_varied(struct byte_view text, struct weighted_range range, int bias, int min)
{
    uint64_t seen[64] = {0};
    int sum = 0, count = 0;
    for (size_t i = range.start; i + 1 < range.end; i++) {
        unsigned hash = (text.data[i] << 8 | text.data[i + 1]) * 0x9e3779b1U >> 20;
        if (seen[hash / 64] >> hash % 64 & 1)
            continue;
        seen[hash / 64] |= UINT64_C(1) << hash % 64;
        sum = MAX(0, sum + pair_weight(text.data + i) + bias);
        if (++count >= 10 && sum >= min)
            return true;
    }
    return false;
}

/*
 * Measures how random bytes look. Each pair of neighbours has a weight, which is negative if
 * ordinary text or framing has that pair often, and positive if only random data does.
 */
#pragma once

#include "protocols/content/bytes.h"

/* Weights count in half bits. */
#define BITS(count) ((int)((count)*2))
/* Ordinary text costs 4 to 5 bits a character, and random or scrambled text 7 to 9. */
#define NEUTRAL_COST BITS(6.5)

/* A part of a text, and the sum of its weights. */
struct weighted_range {
    size_t start, end;
    int weight;
};

extern int8_t pair_weights[1 << 16];

/* Fills pair_weights, the first time that it is called. */
void model_init(void);

/* The weight of the two bytes at an address. */
static inline int pair_weight(const uint8_t *at)
{
    uint16_t pair;
    memcpy(&pair, at, sizeof(pair));
    return pair_weights[pair];
}

/* The sum over the pairs that lie wholly between two positions. */
int model_weigh(struct byte_view text, size_t start, size_t end);
/*
 * The first range between two positions that weighs at least min, once bias is added to each pair.
 * The range extends for as long as it gains weight. Its weight is 0 if there is none.
 */
struct weighted_range model_find(struct byte_view text, size_t start, size_t end, int bias,
                                 int min);
/*
 * Whether a range still weighs min when each distinct pair counts once. Repeated data cannot hold a
 * secret, however odd its bytes are.
 */
bool model_is_varied(struct byte_view text, struct weighted_range range, int bias, int min);

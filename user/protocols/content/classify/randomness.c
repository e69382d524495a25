#include "protocols/randomness.h"

#include "protocols/content/classify/hashes.h"
#include "protocols/content/classify/model.h"

#define WORD_MIN 8
#define PIECE_MIN 12 /* a random piece of this length makes the whole word random */
#define WEIGHT_MIN BITS(12)
#define SEPARATOR_WEIGHT BITS(-6) /* names have many separators, and random text has few */
#define MIXED_CASE_BIAS BITS(0.5)
#define ONE_CASE_BIAS BITS(1.5) /* a smaller alphabet holds fewer surprises */

struct letter_counts {
    size_t lower, upper, digits, hex;
};

static bool is_separator(uint8_t c)
{
    return c <= ' ' || c > '~' || is_one_of(c, "-_./:");
}

static struct letter_counts count_letters(struct byte_view word)
{
    struct letter_counts counts = {0};
    for (size_t i = 0; i < word.len; i++) {
        uint8_t c = word.data[i];
        counts.lower += (uint8_t)(c - 'a') < 26;
        counts.upper += (uint8_t)(c - 'A') < 26;
        counts.digits += is_digit(c);
        counts.hex += is_digit(c) || (uint8_t)((c | 0x20) - 'a') < 6;
    }
    return counts;
}

static bool is_random(struct byte_view word)
{
    struct letter_counts counts = count_letters(word);
    if (!counts.lower && !counts.upper)
        return false;
    /* The model was counted on data with so much hex that it rates hex as ordinary. */
    if (counts.hex == word.len && counts.digits && word.len >= PIECE_MIN)
        return true;

    int bias = counts.lower && counts.upper ? MIXED_CASE_BIAS : ONE_CASE_BIAS;
    int64_t weight = 0;
    for (size_t i = 0; i + 1 < word.len; i++) {
        if (is_separator(word.data[i + 1]))
            weight += SEPARATOR_WEIGHT;
        else if (!is_separator(word.data[i]))
            weight += pair_weight(word.data + i) + bias;
    }
    return weight >= WEIGHT_MIN;
}

static size_t uuid_at(struct byte_view word, size_t start)
{
    return uuid_len(&(struct classification){.text = word}, start, word.len);
}

bool looks_random(const char *text, size_t len)
{
    struct byte_view word = {(const uint8_t *)text, len};
    if (len < WORD_MIN)
        return false;

    model_init();
    for (size_t start = 0, end = 0; start < len; start = ++end) {
        while (end < len && !is_separator(word.data[end]))
            end++;
        if (uuid_at(word, start) ||
            (end - start >= PIECE_MIN && is_random(bytes_part(word, start, end))))
            return true;
    }
    return is_random(word);
}

bool looks_like_hash(const char *text, size_t len)
{
    struct byte_view word = {(const uint8_t *)text, len};
    if (is_hex_hash_len(len))
        return count_letters(word).hex == len;
    return len && uuid_at(word, 0) == len;
}

int ordinary_pair_cost(char first, char second)
{
    model_init();
    return pair_weight((const uint8_t[]){first, second}) + NEUTRAL_COST;
}

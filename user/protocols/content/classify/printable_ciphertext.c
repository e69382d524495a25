#include "protocols/content/classify/printable_ciphertext.h"

#include "protocols/randomness.h"

#define RECENT 8
#define BLOCK 44
#define BLOCK_MIN 20
#define WORD_MIN 26
#define BLOCKS_MAX 6
#define UNIFORM_ENOUGH BITS(200)

/* Code is mostly punctuation, and repeats itself. Random text is mostly letters, and does not. */
int weigh_as_uniform(struct byte_view text)
{
    uint16_t last_seen[256] = {0};
    uint64_t pairs[256] = {0};
    int sum = 0, best = 0;
    for (size_t i = 1; i < MIN(text.len, UINT16_MAX) && best < UNIFORM_ENOUGH; i++) {
        uint8_t before = text.data[i - 1], c = text.data[i];
        int letters = is_alnum(before) + is_alnum(c), weight = pair_weight(text.data + i - 1);
        weight = letters == 2 ? weight : letters ? MIN(weight, BITS(3)) : MIN(weight, BITS(-1));
        if (letters == 1 && is_one_of(is_alnum(c) ? before : c, " -.")) /* between groups */
            weight = 0;
        else if (pairs[before] >> c % 64 & 1)
            weight = BITS(-5);
        else if (last_seen[c] && i - last_seen[c] <= RECENT)
            weight -= BITS(2.5);
        pairs[before] |= UINT64_C(1) << c % 64;
        last_seen[c] = i;
        sum = MAX(0, sum + weight);
        best = MAX(best, sum);
        if (i % 256 == 0)
            memset(pairs, 0, sizeof(pairs));
    }
    return best;
}

static bool yields_to(struct byte_view block, uint8_t key, uint8_t *plain)
{
    size_t word = 0, longest = 0;
    for (size_t i = 0; i < block.len; i++) {
        plain[i] = block.data[i] ^ key;
        if (!is_text(plain[i]))
            return false;
        word = is_alnum(plain[i]) ? word + 1 : 0;
        longest = MAX(longest, word);
    }
    return longest >= WORD_MIN || model_weigh((struct byte_view){plain, block.len}, 0, block.len) <
                                      BITS(-1) * (int)block.len;
}

bool is_xored_text(struct byte_view text)
{
    uint8_t plain[BLOCK];
    bool found = false;
    size_t step = MAX(BLOCK / 3, text.len / BLOCKS_MAX);
    /*
     * The range's first and last bytes may belong to the ordinary text around it, so they are left
     * out.
     */
    for (size_t at = 1; at + BLOCK_MIN < text.len && !found; at += step) {
        struct byte_view block = bytes_part(text, at, MIN(text.len - 1, at + BLOCK));
        if (!model_is_varied(block, (struct weighted_range){0, block.len, 0}, 0, BITS(20)))
            continue;
        for (uint8_t key = 1; key < 0x80 && !found; key++)
            found = yields_to(block, key, plain);
    }
    explicit_bzero(plain, sizeof(plain));
    return found;
}

bool is_xored_word(struct byte_view text)
{
    uint8_t plain[WORD_MIN];
    bool found = false;
    for (size_t at = 0; at + WORD_MIN <= MIN(text.len, BLOCKS_MAX * BLOCK) && !found; at++) {
        for (unsigned key = 1; key < 0x80 && !found; key++) {
            size_t len = 0;
            while (len < WORD_MIN && is_alnum(plain[len] = text.data[at + len] ^ key))
                len++;
            found = len == WORD_MIN && looks_random((const char *)plain, len);
        }
    }
    explicit_bzero(plain, sizeof(plain));
    return found;
}

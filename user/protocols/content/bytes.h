/*
 * A borrowed run of unsigned bytes, and searches through it that test sixteen bytes at a time.
 * Parsers of text use struct slice instead.
 */
#pragma once

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/memory.h"

#define _always_inline_ inline __attribute__((always_inline))

struct byte_view {
    const uint8_t *data;
    size_t len;
};

static inline struct byte_view bytes_part(struct byte_view span, size_t start, size_t end)
{
    return (struct byte_view){span.data + start, end - start};
}

/* Removes up to len bytes from the front, and returns them. */
static inline struct byte_view bytes_take(struct byte_view *span, size_t len)
{
    struct byte_view taken = {span->data, MIN(len, span->len)};
    *span = bytes_part(*span, taken.len, span->len);
    return taken;
}

static inline bool is_digit(uint8_t c)
{
    return (uint8_t)(c - '0') < 10;
}

static inline bool is_alnum(uint8_t c)
{
    return is_digit(c) | ((uint8_t)((c | 0x20) - 'a') < 26);
}

/* Printable ASCII, a tab or a line break. */
static inline bool is_text(uint8_t c)
{
    return (uint8_t)(c - ' ') < 95 || c == '\n' || c == '\t' || c == '\r';
}

static inline bool is_one_of(uint8_t c, const char *set)
{
    return c && strchr(set, c);
}

/* Sixteen bytes. As the result of a test, each is 0xff or 0. */
typedef uint8_t lanes __attribute__((vector_size(16)));
/* Tests sixteen positions. It may look up to LANES_AHEAD bytes past each. */
typedef lanes lanes_test(const uint8_t *at);

#define LANES_AHEAD 4

static inline lanes lanes_at(const uint8_t *at)
{
    lanes loaded;
    memcpy(&loaded, at, sizeof(loaded));
    return loaded;
}

static inline lanes lanes_are(lanes bytes, uint8_t value)
{
    return (lanes)(bytes == value);
}

static inline lanes lanes_between(lanes bytes, uint8_t low, uint8_t high)
{
    /* Moves the range to the bottom of the signed bytes, where one comparison tests it. */
    typedef int8_t signed_lanes __attribute__((vector_size(16)));
    return (lanes)((signed_lanes)(bytes + (uint8_t)(0x80 - low)) < (int8_t)(high - low - 127));
}

static inline uint64_t lanes_bits(lanes result)
{
#ifdef __SSE2__
    return (uint16_t)_mm_movemask_epi8((__m128i)result);
#else
    uint64_t halves[2];
    memcpy(halves, &result, sizeof(halves));
    const uint64_t tops = 0x8080808080808080, gather = 0x0002040810204081;
    return (halves[0] & tops) * gather >> 56 | (halves[1] & tops) * gather >> 56 << 8;
#endif
}

static _always_inline_ uint64_t test_block(const uint8_t *at, lanes_test *test)
{
    return lanes_bits(test(at)) | lanes_bits(test(at + 16)) << 16 |
           lanes_bits(test(at + 32)) << 32 | lanes_bits(test(at + 48)) << 48;
}

/* One bit for each of the 64 positions from at, which must lie in the text. */
static _always_inline_ uint64_t bytes_test(struct byte_view text, size_t at, lanes_test *test)
{
    size_t left = text.len - at;
    if (left >= 64 + LANES_AHEAD)
        return test_block(text.data + at, test);

    uint8_t padded[64 + LANES_AHEAD] = {0};
    memcpy(padded, text.data + at, left);
    uint64_t bits = test_block(padded, test);
    explicit_bzero(padded, left);
    return left < 64 ? bits & ((UINT64_C(1) << left) - 1) : bits;
}

/* The first position before end at which count in a row, 32 at most, pass the test. Else end. */
static _always_inline_ size_t bytes_find(struct byte_view text, size_t at, size_t end,
                                         unsigned count, lanes_test *test)
{
    for (; at < end; at += 65 - count) {
        uint64_t bits = bytes_test(text, at, test);
#pragma GCC unroll 5
        for (unsigned have = 1; have < count; have *= 2)
            bits &= bits >> MIN(have, count - have);
        if (bits)
            return MIN(at + __builtin_ctzll(bits), end);
    }
    return end;
}

/* The first position before end that fails the test. Else end. */
static _always_inline_ size_t bytes_skip(struct byte_view text, size_t at, size_t end,
                                         lanes_test *test)
{
    for (; at < end; at += 64) {
        uint64_t bits = ~bytes_test(text, at, test);
        if (bits)
            return MIN(at + __builtin_ctzll(bits), end);
    }
    return end;
}

/* How many positions before end pass the test. */
static _always_inline_ size_t bytes_count(struct byte_view text, size_t at, size_t end,
                                          lanes_test *test)
{
    size_t count = 0;
    for (; at < end; at += 64)
        count += __builtin_popcountll(bytes_test(text, at, test) << (64 - MIN(end - at, 64)));
    return count;
}

static inline lanes alnum_lanes(const uint8_t *at)
{
    return lanes_between(lanes_at(at) | 0x20, 'a', 'z') | lanes_between(lanes_at(at), '0', '9');
}

/* The digits of base64, in either alphabet. */
static inline lanes base64_lanes(const uint8_t *at)
{
    lanes bytes = lanes_at(at);
    return lanes_between(bytes | 0x20, 'a', 'z') | lanes_between(bytes, '/', '9') |
           lanes_are(bytes, '+') | lanes_are(bytes, '-') | lanes_are(bytes, '_');
}

static inline lanes hex_lanes(const uint8_t *at)
{
    return lanes_between(lanes_at(at), '0', '9') | lanes_between(lanes_at(at) | 0x20, 'a', 'f');
}

#include "protocols/content/encoded_magic.h"

#include "protocols/content/escape.h"

#define DEPTH 3 /* characters that are tested */
#define GATHER_MAX 16
#define MAGICS (ARRAY_SIZE(magic_numbers) + 1) /* the last is zlib's */
#define INTERRUPTED_AT(i) (UINT32_C(1) << (ALIGNMENTS * MAGICS + (i)))
#define MAGIC_BITS (INTERRUPTED_AT(0) - 1)

_Static_assert(ALIGNMENTS *MAGICS + DEPTH <= 32,
               "with so many magic numbers, fits[] needs 64 bits");

const struct wrapper_format *const alignment_formats[ALIGNMENTS] = {
    &hex_format, &base64_formats[0], &base64_formats[1], &base64_formats[2]};

/*
 * For each of the first DEPTH positions and each character, a bit for every magic number and
 * alignment that the character fits there.
 */
static uint32_t fits[DEPTH][256];

/* magic holds three bytes, of which mask says which bits are fixed. */
static void add_magic(unsigned index, uint32_t magic, uint32_t mask)
{
    for (unsigned s = 0; s < ALIGNMENTS; s++) {
        unsigned bits = digit_bits(alignment_formats[s]->encoding);
        for (unsigned i = 0; i < DEPTH; i++) {
            unsigned shift = 24 + alignment_formats[s]->skipped_bits - (i + 1) * bits;
            for (unsigned c = 0; c < 256; c++) {
                uint32_t value = digit_values[alignment_formats[s]->encoding][c];
                if (value != NO_DIGIT &&
                    !((value ^ magic >> shift) & mask >> shift & ((1 << bits) - 1)))
                    fits[i][c] |= UINT32_C(1) << (s * MAGICS + index);
            }
        }
    }
}

void encoded_magic_init(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(magic_numbers); i++) {
        const uint8_t *bytes = magic_numbers[i].bytes;
        add_magic(i, bytes[0] << 16 | bytes[1] << 8 | bytes[2],
                  0xffff00 | magic_numbers[i].third_mask);
    }
    static const uint8_t zlib_levels[] = {0x01, 0x5e, 0x9c, 0xda};
    for (size_t i = 0; i < sizeof(zlib_levels); i++)
        add_magic(MAGICS - 1, 0x780000 | zlib_levels[i] << 8, 0xffff00);

    /* An escape or a line break in place of a later character calls for a closer look. */
    for (unsigned c = 0; c < 256; c++) {
        bool interrupts = is_one_of(c, "%\\\r\n");
        fits[0][c] |= fits[0][c] ? INTERRUPTED_AT(1) | INTERRUPTED_AT(2) : 0;
        fits[1][c] |= interrupts ? INTERRUPTED_AT(1) : fits[1][c] ? INTERRUPTED_AT(2) : 0;
        fits[2][c] |= INTERRUPTED_AT(1) | (interrupts ? INTERRUPTED_AT(2) : 0);
    }
}

static inline uint32_t fits_at(const uint8_t *at)
{
    return fits[0][at[0]] & fits[1][at[1]] & fits[2][at[2]];
}

/* Tests the characters that the escapes stand for, and passes over line breaks. */
static uint32_t fits_gathered(struct byte_view text)
{
    uint32_t found = MAGIC_BITS;
    for (unsigned i = 0, steps = 0; i < DEPTH && found && text.len && steps < GATHER_MAX; steps++) {
        uint32_t c = text.data[0];
        size_t len = c == '%' || c == '\\' ? escape_read(text, &c) : 1;
        if (len == ESCAPE_CUT)
            break;
        bytes_take(&text, len);
        if (!i || c > ' ')
            found &= len && c < 0x80 ? fits[i++][c] : 0;
    }
    return found;
}

unsigned encoded_magic_at(struct byte_view text, size_t at)
{
    uint32_t found = fits_at(text.data + at);
    if (found > MAGIC_BITS || text.data[at] == '%')
        found = fits_gathered(bytes_part(text, at, text.len));
    unsigned alignments = 0;
    for (unsigned s = 0; found; s++, found >>= MAGICS)
        alignments |= (found & ((1 << MAGICS) - 1) ? 1 : 0) << s;
    return alignments;
}

size_t encoded_magic_find(struct byte_view text, size_t at, size_t end)
{
    while (at < end) {
        for (const uint8_t *next = text.data + at; at + 4 <= end; at += 4, next += 4) {
            if (fits_at(next) | fits_at(next + 1) | fits_at(next + 2) | fits_at(next + 3))
                break;
        }
        for (size_t stop = MIN(end, at + 4); at < stop; at++) {
            if (fits_at(text.data + at) && encoded_magic_at(text, at))
                return at;
        }
    }
    return end;
}

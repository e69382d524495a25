/*
 * The formats that a wrapper can have, and the magic numbers by which they are found.
 *
 * To add a compression format, write a file like zstd.c, declare its format here, and give it a
 * line in magic_numbers[]. It is then found in any stream, also inside base64 and hex.
 */
#pragma once

#include "protocols/content/wrapper.h"

extern const struct wrapper_format gzip_format, zlib_format, zstd_format, brotli_format;
extern const struct wrapper_format http_deflate_format, websocket_deflate_format;
extern const struct wrapper_format zip_format, pack_format;
extern const struct wrapper_format hex_format, base64_formats[3];
/* Zip archives and git packs hold these. */
extern const struct compression deflate_compression, zlib_compression;
/* The broker undoes a Content-Encoding with any of these too. */
extern const struct compression gzip_compression, brotli_compression, zstd_compression;

/*
 * The first three bytes of each format that is found without being declared. The first two must
 * differ between formats. zlib has no fixed bytes, so is_zlib_header() tests for it. The table is
 * in this header so that the compiler can turn it into a vector test.
 */
static const struct magic_number {
    uint8_t bytes[3];
    uint8_t third_mask; /* the bits of the third byte that are fixed */
    const struct wrapper_format *format;
} magic_numbers[] = {
    {{0x1f, 0x8b, 0x08}, 0xff, &gzip_format},
    {{0x28, 0xb5, 0x2f}, 0xff, &zstd_format},
    {{'P', 'K', 0x00}, 0xfc, &zip_format},
    {{'P', 'A', 'C'}, 0xff, &pack_format},
};

static inline struct digit_decoder decoder_for(const struct wrapper_format *format)
{
    return (struct digit_decoder){format->encoding, .bit_count = -format->skipped_bits};
}

/* Whether a text starts with these bytes. */
static inline enum recognition starts_with(struct byte_view head, const char *magic, size_t len)
{
    if (memcmp(head.data, magic, MIN(head.len, len)) != 0)
        return RECOGNISED_NO;
    return head.len < len ? RECOGNISED_UNSURE : RECOGNISED_YES;
}

static inline bool is_zlib_header(uint8_t first, uint8_t second)
{
    return (first & 0x8f) == 8 && !(second & 0x20) && (first << 8 | second) % 31 == 0;
}

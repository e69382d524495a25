/* The formats of containers, and how those that nothing declares are known by their first bytes. */
#pragma once

#include "protocols/content/container.h"

extern const struct format gzip_format, zlib_format, zstd_format, brotli_format;
extern const struct format http_deflate_format, websocket_deflate_format;
extern const struct format zip_format, pack_format;
extern const struct format hex_format, base64_formats[3];

static inline struct decoder decoder_for(const struct format *format)
{
    return (struct decoder){format->encoding, .bit_count = -format->skipped_bits};
}

/* Whether a text starts with these bytes. */
static inline enum answer starts_with(struct span head, const char *magic, size_t len)
{
    if (memcmp(head.data, magic, MIN(head.len, len)) != 0)
        return ANSWER_NO;
    return head.len < len ? ANSWER_UNSURE : ANSWER_YES;
}

static inline bool is_zlib_header(uint8_t first, uint8_t second)
{
    return (first & 0x8f) == 8 && !(second & 0x20) && (first << 8 | second) % 31 == 0;
}

enum answer recognise_gzip(struct span head);
enum answer recognise_zstd(struct span head);
enum answer recognise_zip(struct span head);
enum answer recognise_pack(struct span head);

#include "protocols/content/classify/hashes.h"

#include <ctype.h>

#define LABEL_REACH 48
#define MD5_HEX 32
#define SHA1_HEX 40
#define SHA512_HEX 128
#define SHA512_BASE64 86
#define PKT_LENGTH_HEX 4
#define SIGNATURE_MAX 1600 /* digits of base64: RSA with 4096 bits, and its public key */
#define HEX_SURE_MIN 32
#define NUMBER_MAX 38 /* digits: with more, a number has room for 16 bytes */

static const char *const labels[] = {
    "sha1", "sha2",   "sha3",        "sha5",       "sha-",     "shasum",
    "md5",  "blake",  "hash",        "digest",     "checksum", "integrity",
    "etag", "commit", "fingerprint", "nix/store/", " h1:", /* in go.sum */
};

static bool is_hex(uint8_t c)
{
    return digit_values[ENCODING_HEX][c] != NO_DIGIT;
}

static bool may_grow(const struct classification *result, size_t end)
{
    return result->open && end == result->text.len;
}

size_t uuid_len(const struct classification *result, size_t start, size_t end)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    const uint8_t *text = result->text.data + start;
    size_t len = MIN(sizeof(shape) - 1, end - start);
    for (size_t i = 0; i < len; i++) {
        if (shape[i] == '-' ? text[i] != '-' && text[i] != '_' : !is_hex(text[i]))
            return 0;
    }
    if (len < sizeof(shape) - 1)
        return len > 8 && may_grow(result, end) ? len : 0;
    return start + len == end || !is_alnum(text[len]) ? len : 0;
}

static bool has_any(struct byte_view text, size_t start, const char *const *words, size_t count)
{
    char before[LABEL_REACH + 1] = "";
    size_t len = MIN(start, LABEL_REACH);
    for (size_t i = 0; i < len; i++)
        before[i] = tolower(text.data[start - len + i]) ?: ' ';
    bool found = false;
    for (size_t i = 0; i < count && !found; i++)
        found = strstr(before, words[i]);
    explicit_bzero(before, len);
    return found;
}

static bool has_label(struct byte_view text, size_t start)
{
    return has_any(text, start, labels, ARRAY_SIZE(labels));
}

bool is_commit_signature(const struct classification *result, size_t start, size_t digits)
{
    static const char *const header = "gpgsig -----begin ";
    return digits <= SIGNATURE_MAX && has_any(result->text, start, &header, 1);
}

bool is_hex_hash_len(size_t digits)
{
    return digits == MD5_HEX || digits == SHA1_HEX || digits == 64 || digits == SHA512_HEX;
}

/* In git's protocol, one or two lengths in hex stand right before a commit's hash. */
static bool is_pkt_line_hash(struct byte_view hex)
{
    size_t lengths = hex.len - SHA1_HEX;
    return (lengths == PKT_LENGTH_HEX || lengths == 2 * PKT_LENGTH_HEX) && hex.data[0] == '0' &&
           hex.data[1] <= '1' && (lengths == PKT_LENGTH_HEX || !memcmp(hex.data, "0000", 4));
}

static enum suspicion rate_number(struct byte_view digits)
{
    size_t changes = 0;
    for (size_t i = 1; i < digits.len; i++)
        changes += digits.data[i] != digits.data[i - 1];
    return digits.len > NUMBER_MAX && 4 * changes > digits.len ? SUSPICION_DOUBTFUL
                                                               : SUSPICION_NONE;
}

static inline lanes decimal_lanes(const uint8_t *at)
{
    return lanes_between(lanes_at(at), '0', '9');
}

/* Digits, with an exponent at most. */
static bool is_number(struct byte_view hex)
{
    size_t at = bytes_skip(hex, 0, hex.len, decimal_lanes);
    if (at < hex.len && at + 4 >= hex.len && (hex.data[at] | 0x20) == 'e')
        at = bytes_skip(hex, at + 1, hex.len, decimal_lanes);
    return at == hex.len;
}

static enum suspicion hex_suspicion(const struct classification *result,
                                    const struct region *region)
{
    struct byte_view hex = bytes_part(result->text, region->start, region->end);
    if (hex.len < HEX_MIN || hex.len == MD5_HEX || hex.len == SHA1_HEX || is_pkt_line_hash(hex))
        return SUSPICION_NONE;
    bool could_be_hash = is_hex_hash_len(hex.len) || hex.len == 56 || hex.len == 96 ||
                         (hex.len < SHA512_HEX && may_grow(result, region->end));
    if (could_be_hash && has_label(result->text, region->start))
        return SUSPICION_NONE;
    if (is_number(hex))
        return rate_number(hex);
    return hex.len < HEX_SURE_MIN || is_hex_hash_len(hex.len) ? SUSPICION_DOUBTFUL : SUSPICION_SURE;
}

void classify_hex(const struct classification *result, struct region *region)
{
    size_t len = region->end - region->start;
    region->suspicion = hex_suspicion(result, region);
    region->size = len / 2;
    region->encoding = ENCODING_HEX;
    region->unfinished = len <= SHA1_HEX && may_grow(result, region->end);
}

size_t hash_prefix_len(struct byte_view text)
{
    static const char *const prefixes[] = {"sha1-", "sha256-", "sha384-", "sha512-", "md5-"};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        size_t len = strlen(prefixes[i]);
        if (text.len > len && !memcmp(text.data, prefixes[i], len))
            return len;
    }
    return 0;
}

bool is_labelled_token(const struct classification *result, size_t start, size_t digits)
{
    /* MD5, SHA-1 and the SHA-2 family in base64, and base32 of 20 and 32 bytes. */
    static const uint8_t lengths[] = {22, 27, 38, 43, 64, SHA512_BASE64, 32, 52};
    if (digits > SHA512_BASE64)
        return false;
    return (memchr(lengths, digits, sizeof(lengths)) || may_grow(result, start + digits)) &&
           has_label(result->text, start);
}

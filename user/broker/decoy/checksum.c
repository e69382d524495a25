#include "broker/decoy/checksum.h"

#include <ctype.h>
#include <sodium.h>
#include <zlib.h>

#include "base/glob.h"
#include "base/slice.h"

#define AGE_PREFIX "AGE-SECRET-KEY-"
#define BECH32 "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L"
#define BECH32_CHECKSUM_LEN 6

static uint32_t crc_of(const char *start, const char *end)
{
    return crc32(0, (const Bytef *)start, end - start);
}

/* Writes a number with leading zeros, in the base that has these digits. */
static void write_number(char *out, size_t len, uint32_t number, const char *digits)
{
    for (size_t base = strlen(digits); len--; number /= base)
        out[len] = digits[number % base];
}

/* GitHub and npm: a prefix of four characters, thirty random ones, and their CRC-32 in base 62. */
static void repair_github(char *token, char *end)
{
    write_number(end - 6, 6, crc_of(token + 4, end - 6), DIGITS UPPER LOWER);
}

static void repair_gitlab(char *token, char *end)
{
    write_number(end - 7, 7, crc_of(token, end - 7), DIGITS LOWER);
}

static void repair_grafana(char *token, char *end)
{
    write_number(end - 8, 8, __builtin_bswap32(crc_of(token, end - 9)), DIGITS "abcdef");
}

/* BIP 173. */
static uint32_t bech32_step(uint32_t sum, unsigned digit)
{
    static const uint32_t generator[] = {0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd,
                                         0x2a1462b3};
    uint32_t next = (sum & 0x1ffffff) << 5 ^ digit;
    for (size_t i = 0; i < ARRAY_SIZE(generator); i++)
        next ^= sum >> (25 + i) & 1 ? generator[i] : 0;
    return next;
}

/* Bech32 has an alphabet of its own, so the key's digits are drawn again too. */
static void repair_age(char *token, char *end)
{
    uint32_t sum = 1;
    for (const char *c = AGE_PREFIX; *c; c++)
        sum = bech32_step(sum, tolower(*c) >> 5);
    sum = bech32_step(sum, 0);
    for (const char *c = AGE_PREFIX; *c; c++)
        sum = bech32_step(sum, tolower(*c) & 31);

    char *checksum = end - BECH32_CHECKSUM_LEN;
    for (char *c = token + strlen(AGE_PREFIX "1"); c < checksum; c++) {
        /* The last digit holds one bit of the key, and four of padding. */
        unsigned digit = randombytes_uniform(32) & (c + 1 == checksum ? 16 : 31);
        *c = BECH32[digit];
        sum = bech32_step(sum, digit);
    }
    for (size_t i = 0; i < BECH32_CHECKSUM_LEN; i++)
        sum = bech32_step(sum, 0);
    write_number(checksum, BECH32_CHECKSUM_LEN, sum ^ 1, BECH32);
}

static const struct {
    const char *pattern;
    size_t len; /* or 0 for any */
    void (*repair)(char *token, char *end);
} forms[] = {
    {"gh?_*", 40, repair_github},          {"npm_*", 40, repair_github},
    {"gl*-*.?????????", 0, repair_gitlab}, {"glsa_*_????????", 46, repair_grafana},
    {AGE_PREFIX "1*", 74, repair_age},
};

void checksum_repair(struct buffer *token)
{
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        if ((!forms[i].len || forms[i].len == token->len) &&
            glob_text(forms[i].pattern, buffer_text(token)))
            forms[i].repair(token->data, token->data + token->len);
    }
}

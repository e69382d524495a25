/*
 * libsodium has no plain AES, so this file has the forward cipher of FIPS 197. The key is public,
 * so the code need not resist side channels.
 */
#include "secrets/discover/rclone.h"

#include <pthread.h>
#include <sodium.h>

#define BLOCK 16
#define KEY_SIZE 32
#define ROUNDS 14
#define OBSCURED_MAX 1024

static uint8_t substitutes[256];
static uint8_t round_keys[BLOCK * (ROUNDS + 1)] = {
    0x9c, 0x93, 0x5b, 0x48, 0x73, 0x0a, 0x55, 0x4d, 0x6b, 0xfd, 0x7c, 0x63, 0xc8, 0x86, 0xa9, 0x2b,
    0xd3, 0x90, 0x19, 0x8e, 0xb8, 0x12, 0x8a, 0xfb, 0xf4, 0xde, 0x16, 0x2b, 0x8b, 0x95, 0xf6, 0x38,
};

/* Multiplies by x in AES's field. */
static uint8_t doubled(uint8_t byte)
{
    return byte << 1 ^ (byte & 0x80 ? 0x1b : 0);
}

/* The powers of 3 run through the whole field, and the inverse of 3^i is 3^(255 - i). */
static void fill_substitutes(void)
{
    uint8_t powers[256] = {1};
    for (size_t i = 1; i < 256; i++)
        powers[i] = powers[i - 1] ^ doubled(powers[i - 1]);
    substitutes[0] = 0x63;
    for (size_t i = 0; i < 255; i++) {
        unsigned inverse = powers[255 - i];
        unsigned spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
        substitutes[powers[i]] = spread ^ spread >> 8 ^ 0x63;
    }
}

static void expand_key(void)
{
    fill_substitutes();
    uint8_t constant = 1;
    for (size_t i = KEY_SIZE; i < sizeof(round_keys); i++) {
        size_t at = i % KEY_SIZE;
        uint8_t byte = round_keys[at < 4 ? i - at - 4 + (at + 1) % 4 : i - 4];
        byte = at % BLOCK < 4 ? substitutes[byte] : byte;
        round_keys[i] = round_keys[i - KEY_SIZE] ^ byte ^ (at ? 0 : constant);
        constant = at ? constant : doubled(constant);
    }
}

static void encrypt_block(const uint8_t *in, uint8_t *out)
{
    for (size_t i = 0; i < BLOCK; i++)
        out[i] = in[i] ^ round_keys[i];
    for (size_t round = 1; round <= ROUNDS; round++) {
        uint8_t shifted[BLOCK];
        for (size_t i = 0; i < BLOCK; i++)
            shifted[i] = substitutes[out[i * 5 % BLOCK]];
        for (size_t i = 0; i < BLOCK; i++) {
            const uint8_t *column = shifted + i / 4 * 4;
            uint8_t mix = column[0] ^ column[1] ^ column[2] ^ column[3] ^
                          doubled(shifted[i] ^ column[(i + 1) % 4]);
            out[i] = shifted[i] ^ (round < ROUNDS ? mix : 0) ^ round_keys[round * BLOCK + i];
        }
    }
}

/* The first block is the counter, and is used up. The same steps encrypt and decrypt the rest. */
static void apply_stream(struct buffer *bytes, struct buffer *out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, expand_key);

    uint8_t *counter = (uint8_t *)bytes->data, stream[BLOCK];
    for (size_t i = BLOCK; i < bytes->len; i++) {
        if (i % BLOCK == 0) {
            encrypt_block(counter, stream);
            for (size_t digit = BLOCK; digit-- && !++counter[digit];)
                continue;
        }
        buffer_add_char(out, (char)(bytes->data[i] ^ stream[i % BLOCK]));
    }
}

bool rclone_reveal(struct slice text, struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    if (text.len > OBSCURED_MAX || !slice_decode_base64(text, &bytes) || bytes.len <= BLOCK)
        return false;
    apply_stream(&bytes, out);
    return slice_is_text(slice_of_buffer(out));
}

void rclone_obscure(struct slice password, struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer plain = {0}, sealed = {0};
    randombytes_buf(buffer_extend(&plain, BLOCK), BLOCK);
    buffer_add(&sealed, plain.data, BLOCK);
    buffer_add(&plain, password.data, password.len);
    apply_stream(&plain, &sealed);
    slice_encode_base64(slice_of_buffer(&sealed), sodium_base64_VARIANT_URLSAFE_NO_PADDING, out);
}

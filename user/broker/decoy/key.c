#include "broker/decoy/key.h"

#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/obj_mac.h>
#include <sodium.h>

#include "secrets/discover/key_layout.h"

#define PRIMES 3
#define PRIME_SIZE_MAX 256
#define EXPONENT_MIN 65537
#define EXPONENT_MAX 0x7fffff /* the most that three bytes hold as a signed number */
#define EXPONENT_TRIES 8192
#define POINT_SIZE_MAX 133
/* A text with a shorter private part only happens to parse as a key. */
#define PRIVATE_SIZE_MIN 16

/*
 * Python and Go refuse an RSA key whose numbers do not agree, and to find two primes takes a tenth
 * of a second or more. A decoy protects nothing, so its primes need not be secret. Each is a number
 * drawn from a fixed seed, plus the distance from there to the next prime.
 */
static const struct prime_set {
    size_t size; /* in bytes */
    unsigned distances[PRIMES];
} prime_sets[] = {{128, {316, 404, 100}}, {192, {238, 506, 2614}}, {256, {2488, 298, 436}}};

/* A key in a buffer, which is overwritten in place. Parts of it are passed as slices. */
static uint8_t *writable(struct slice part)
{
    return (uint8_t *)part.data;
}

/* Keeps the number's length in the shortest signed form, which is the only one that DER allows. */
static void randomize_number(struct slice number)
{
    if (number.len < 2)
        return;
    uint8_t *bytes = writable(number), first = bytes[0];
    randombytes_buf(bytes, number.len);
    bytes[0] = first <= 1 ? first : 2 + bytes[0] % 0x7e;
    bytes[1] |= first ? 0 : 0x80;
}

static void free_context(BN_CTX **context)
{
    BN_CTX_free(*context);
}

static BIGNUM *new_number(BN_CTX *context)
{
    return require_memory(BN_CTX_get(context));
}

static void load_prime(BIGNUM *prime, const struct prime_set *set, size_t index)
{
    uint8_t seed[randombytes_SEEDBYTES] = {set->size / 64, index}, bytes[PRIME_SIZE_MAX];
    randombytes_buf_deterministic(bytes, set->size, seed);
    bytes[0] |= 0xe0;
    bytes[set->size - 1] |= 1;
    require_memory(BN_bin2bn(bytes, (int)set->size, prime));
    BN_add_word(prime, set->distances[index]);
}

static bool fits(const BIGNUM *number, struct slice place)
{
    return (size_t)BN_num_bits(number) / 8 + 1 == place.len;
}

static bool invert(BIGNUM **numbers, const struct rsa_layout *layout, enum rsa_number result,
                   const BIGNUM *number, const BIGNUM *modulus, BN_CTX *context)
{
    struct slice place = layout->numbers[result];
    return !place.len || (BN_mod_inverse(numbers[result], number, modulus, context) &&
                          fits(numbers[result], place));
}

static bool choose_primes(BIGNUM **numbers, const struct rsa_layout *layout,
                          const struct prime_set *set, BN_CTX *context)
{
    for (size_t pair = 0; pair < (size_t)PRIMES * PRIMES; pair++) {
        if (pair / PRIMES == pair % PRIMES)
            continue;
        load_prime(numbers[RSA_P], set, pair / PRIMES);
        load_prime(numbers[RSA_Q], set, pair % PRIMES);
        if (invert(numbers, layout, RSA_Q_INVERSE, numbers[RSA_Q], numbers[RSA_P], context))
            return BN_mul(numbers[RSA_N], numbers[RSA_P], numbers[RSA_Q], context);
    }
    return false;
}

/* A random public exponent makes each decoy different. One is sought with which all numbers fit. */
static bool choose_exponents(BIGNUM **numbers, const struct rsa_layout *layout, BN_CTX *context)
{
    BIGNUM *p_less = new_number(context), *q_less = new_number(context);
    BIGNUM *totient = new_number(context), *e = numbers[RSA_E];
    if (!BN_sub(p_less, numbers[RSA_P], BN_value_one()) ||
        !BN_sub(q_less, numbers[RSA_Q], BN_value_one()) ||
        !BN_mul(totient, p_less, q_less, context))
        return false;
    for (size_t i = 0; i < EXPONENT_TRIES; i++) {
        BN_set_word(e, (EXPONENT_MIN + randombytes_uniform(EXPONENT_MAX - EXPONENT_MIN)) | 1);
        if (invert(numbers, layout, RSA_D, e, totient, context) &&
            invert(numbers, layout, RSA_DP, e, p_less, context) &&
            invert(numbers, layout, RSA_DQ, e, q_less, context))
            return true;
    }
    return false;
}

static void replace_all(struct slice key, const void *old, const void *new, size_t len)
{
    for (const char *at = key.data; (at = memmem(at, slice_end(key) - at, old, len)); at += len)
        memcpy((char *)at, new, len);
}

static void write_number(const BIGNUM *number, struct slice place)
{
    if (place.len)
        BN_bn2binpad(number, writable(place), (int)place.len);
}

static bool make_valid_rsa(const struct rsa_layout *layout, const struct prime_set *set)
{
    _cleanup_(free_context) BN_CTX *context = require_memory(BN_CTX_new());
    BN_CTX_start(context);
    BIGNUM *numbers[RSA_NUMBERS];
    for (size_t i = 0; i < RSA_NUMBERS; i++)
        numbers[i] = new_number(context);
    if (!choose_primes(numbers, layout, set, context) ||
        !choose_exponents(numbers, layout, context))
        return false;
    for (size_t i = 0; i < RSA_NUMBERS; i++) {
        if (layout->numbers[i].len && !fits(numbers[i], layout->numbers[i]))
            return false;
    }
    for (size_t i = 0; i < RSA_NUMBERS; i++)
        write_number(numbers[i], layout->numbers[i]);
    write_number(numbers[RSA_N], layout->public_n);
    write_number(numbers[RSA_E], layout->public_e);
    return true;
}

/* A key of an unusual size gets random numbers, with which it parses but is not valid. */
static void replace_rsa(const struct rsa_layout *layout)
{
    for (size_t i = 0; i < ARRAY_SIZE(prime_sets); i++) {
        if (layout->numbers[RSA_P].len == prime_sets[i].size + 1 &&
            make_valid_rsa(layout, &prime_sets[i]))
            return;
    }
    for (size_t i = RSA_D; i < RSA_NUMBERS; i++)
        randomize_number(layout->numbers[i]);
}

/* Writes the public key that a private one has on a curve, and returns its size, or 0. */
static size_t derive_public(int curve, struct slice scalar, uint8_t point[POINT_SIZE_MAX])
{
    if (curve == NID_ED25519) {
        uint8_t pair[crypto_sign_SECRETKEYBYTES];
        crypto_sign_seed_keypair(point, pair, writable(scalar));
        sodium_memzero(pair, sizeof(pair));
        return crypto_sign_PUBLICKEYBYTES;
    }
    EC_GROUP *group = require_memory(EC_GROUP_new_by_curve_name(curve));
    EC_POINT *product = require_memory(EC_POINT_new(group));
    BIGNUM *number = require_memory(BN_bin2bn(writable(scalar), (int)scalar.len, NULL));
    size_t size = EC_POINT_mul(group, product, number, NULL, NULL, NULL)
                      ? EC_POINT_point2oct(group, product, POINT_CONVERSION_UNCOMPRESSED, point,
                                           POINT_SIZE_MAX, NULL)
                      : 0;
    BN_clear_free(number);
    EC_POINT_free(product);
    EC_GROUP_free(group);
    return size;
}

/*
 * The key's curve is the one on which its private part gives a public key that the file holds too.
 * That is replaced as well, since some libraries check that the two belong together.
 */
static void replace_scalar(struct slice key, struct slice scalar)
{
    static const struct {
        int id;
        size_t shortest, longest; /* OpenSSH writes a scalar as a signed number */
    } curves[] = {{NID_ED25519, 32, 32},
                  {NID_X9_62_prime256v1, 31, 33},
                  {NID_secp384r1, 47, 49},
                  {NID_secp521r1, 65, 66}};
    uint8_t old[POINT_SIZE_MAX], new[POINT_SIZE_MAX];
    for (size_t i = 0; i < ARRAY_SIZE(curves); i++) {
        if (scalar.len < curves[i].shortest || scalar.len > curves[i].longest ||
            key.len < 2 * scalar.len)
            continue;
        size_t size = derive_public(curves[i].id, scalar, old);
        if (!size || !memmem(key.data, key.len, old, size))
            continue;
        randomize_number(scalar);
        if (derive_public(curves[i].id, scalar, new) == size)
            replace_all(key, old, new, size);
        return;
    }
    randomize_number(scalar);
}

bool decoy_make_key(struct slice body, struct buffer *out)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    if (!slice_has_only(body, BASE64 "=") || !slice_decode_base64(body, &bytes))
        return false;
    struct slice key = slice_of_buffer(&bytes);
    int variant =
        body.len % 4 ? sodium_base64_VARIANT_ORIGINAL_NO_PADDING : sodium_base64_VARIANT_ORIGINAL;
    struct rsa_layout rsa;
    bool is_rsa = rsa_layout_of(key, &rsa);
    struct slice part = is_rsa ? rsa.numbers[RSA_D] : sole_private_part(key);
    if (part.len < PRIVATE_SIZE_MIN || sodium_base64_encoded_len(key.len, variant) != body.len + 1)
        return false;

    if (is_rsa)
        replace_rsa(&rsa);
    else
        replace_scalar(key, part);
    slice_encode_base64(key, variant, out);
    return true;
}

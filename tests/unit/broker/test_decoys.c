/* Making decoys, and putting them in texts. tests/broker/test_decoys.py has whole sandboxes. */
#include <ctype.h>
#include <openssl/pem.h>

#include "base/text.h"
#include "broker/decoy/checksum.h"
#include "broker/decoy/make.h"
#include "broker/decoy/rewrite.h"
#include "rules/token_samples.h"
#include "secrets/discover/rclone.h"
#include "secrets/findings.h"
#include "secrets/matcher.h"

#define ROUNDS 4

static struct rng rng = {13};

static const char *decoy_of(const char *real)
{
    _cleanup_free_ char *decoy = decoy_make(catalogue, slice_of(real));
    assert_int_equal(strlen(decoy), strlen(real));
    assert_string_not_equal(decoy, real);
    return spell("%s", decoy);
}

static void assert_shares_nothing(struct slice secret, const char *decoy)
{
    for (size_t at = 0; at + MATCH_LEN <= secret.len; at++) {
        if (memmem(decoy, strlen(decoy), secret.data + at, MATCH_LEN))
            fail_msg("%s keeps a part of %.*s", decoy, (int)secret.len, secret.data);
    }
}

static void check_template(const char *template)
{
    _cleanup_free_ char *text = token_from_template(&rng, template);
    size_t len = strlen(text);
    struct token real, shown;
    assert_true(rules_next_token(catalogue, text, len, 0, &real));
    const char *value = spell("%.*s", (int)(len - real.value.start), text + real.value.start);
    const char *swapped = spell("%.*s%s", (int)real.value.start, text, decoy_of(value));
    if (!rules_next_token(catalogue, swapped, len, 0, &shown) || shown.kind != real.kind ||
        shown.value.end != real.value.end || memcmp(swapped, text, real.random.start) != 0)
        fail_msg("%s, the decoy of %s, is not of kind %s", swapped, text, real.kind->kind);
    assert_shares_nothing(slice_between(text + real.random.start, text + real.random.end), swapped);
}

static void a_decoy_has_the_kind_and_prefix_of_each_token(_unused_ void **state)
{
    array_each(format, &token_formats) {
        for (size_t i = 0; i < ARRAY_SIZE(format->templates) && format->templates[i]; i++) {
            for (int round = 0; round < ROUNDS; round++)
                check_template(format->templates[i]);
        }
    }
}

/* Each is an example that is published with its format, and that no service accepts. */
static void checksums_agree_with_published_examples(_unused_ void **state)
{
    static const char *const examples[][2] = {
        {"ghp_", "zQWBuTSOoRi4A9spHcVY5ncnsDkxkJ0mLq17"},
        {"glsa_", "iNValIdinValiDinvalidinvalidinva_5b582697"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
        const char *right = spell("%s%s", examples[i][0], examples[i][1]);
        _cleanup_(buffer_free) struct buffer token = {0};
        buffer_format(&token, "%.*s000000", (int)strlen(right) - 6, right);
        checksum_repair(&token);
        assert_string_equal(token.data, right);

        _cleanup_(buffer_free) struct buffer again = {0};
        const char *decoy = decoy_of(right);
        buffer_add_text(&again, decoy);
        checksum_repair(&again);
        assert_string_equal(again.data, decoy);
    }
}

static void a_value_without_a_shape_keeps_its_alphabet(_unused_ void **state)
{
    static const char *const cases[][3] = {
        {"{h40}", "", "0123456789abcdef"},
        {"{H32}", "", "0123456789ABCDEF"},
        {UUID, "", "0123456789abcdef-"},
        {"rt_{a50}", "rt_", ALNUM},
        {"acme-live-{l30}", "acme-live-", LOWER DIGITS},
        {"7{d5}", "", DIGITS},
        {"correct-horse-battery-staple", "", LOWER "-"},
        /* The symbols of a short password are much of its secret, so none may stay. */
        {"p@ss:/W0rd!", "", ALNUM},
        {"!#%&*", "", ALNUM},
        {"p\xc3\xa4ssword", "", ALNUM},
        {"eyJ{a20}.eyJ{a40}.x", "", ALNUM "."},
        {"x", "", ALNUM},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases) * ROUNDS; i++) {
        const char *const *row = cases[i / ROUNDS];
        _cleanup_free_ char *real = token_from_template(&rng, row[0]);
        struct slice decoy = slice_of(decoy_of(real));
        if (!slice_skip(&decoy, row[1]) || !slice_has_only(decoy, row[2]))
            fail_msg("%s has the decoy %s", real, decoy.data);
        assert_shares_nothing(slice_of(real + strlen(row[1])), decoy.data);
    }
}

static void a_jwt_keeps_its_claims(_unused_ void **state)
{
    const char *real = fake_jwt("{\"sub\":\"dev\",\"exp\":4102444800}"), *decoy = decoy_of(real);
    const char *signature = strrchr(real, '.');
    assert_memory_equal(decoy, real, signature - real);
    assert_shares_nothing(slice_of(signature), decoy);
    _cleanup_(buffer_free) struct buffer bytes = {0};
    assert_true(slice_decode_base64(slice_of(strrchr(decoy, '.') + 1), &bytes));
}

static const char *body_of(EVP_PKEY *key, bool is_pkcs8)
{
    BIO *memory = BIO_new(BIO_s_mem());
    assert_true(is_pkcs8 ? i2d_PKCS8PrivateKey_bio(memory, key, NULL, NULL, 0, NULL, NULL)
                         : i2d_PrivateKey_bio(memory, key));
    uint8_t *der, body[FOUND_TEXT_MAX];
    long len = BIO_get_mem_data(memory, &der);
    EVP_EncodeBlock(body, der, (int)len);
    BIO_free(memory);
    return spell("%s", body);
}

static void check_key(EVP_PKEY *key, bool is_pkcs8)
{
    const char *real = body_of(key, is_pkcs8), *decoy = decoy_of(real);
    _cleanup_(buffer_free) struct buffer der = {0};
    assert_true(slice_decode_base64(slice_of(decoy), &der));
    EVP_PKEY *loaded =
        d2i_AutoPrivateKey(NULL, &(const uint8_t *){(uint8_t *)der.data}, (long)der.len);
    assert_non_null(loaded);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(loaded, NULL);
    assert_int_equal(EVP_PKEY_check(context), 1);
    assert_int_equal(EVP_PKEY_get_bits(loaded), EVP_PKEY_get_bits(key));
    assert_int_equal(EVP_PKEY_eq(loaded, key), 0);
    /* OpenSSL writes the shortest form of each number, as strict readers demand. */
    assert_string_equal(body_of(loaded, is_pkcs8), decoy);
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(loaded);
    assert_shares_nothing(slice_of(find_in_text(real, strlen(real))->items[0].random), decoy);
}

static void the_decoy_of_a_private_key_is_a_valid_key(_unused_ void **state)
{
    EVP_PKEY *keys[] = {EVP_RSA_gen(2048), EVP_EC_gen("P-256"), EVP_EC_gen("P-384"),
                        EVP_EC_gen("P-521"), EVP_PKEY_Q_keygen(NULL, NULL, "ED25519")};
    for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
        check_key(keys[i], true);
        check_key(keys[i], false);
        EVP_PKEY_free(keys[i]);
    }
}

static void an_obscured_password_can_be_revealed(_unused_ void **state)
{
    _cleanup_(buffer_free) struct buffer obscured = {0}, revealed = {0};
    const char *password = fake_text(37, ALNUM);
    rclone_obscure(slice_of(password), &obscured);
    assert_true(rclone_reveal(slice_of_buffer(&obscured), &revealed));
    assert_string_equal(revealed.data, password);
}

static const char *rewritten(const char *text, struct substitution substitution)
{
    _cleanup_(buffer_free) struct buffer out = {0};
    bool differs = rewrite_text(slice_of(text), &(struct substitutions){&substitution, 1, 0}, &out);
    assert_int_equal(differs, !text_equal(text, buffer_text(&out)));
    return spell("%s", buffer_text(&out));
}

static void a_value_is_replaced_in_any_spelling(_unused_ void **state)
{
    static const char *const cases[][4] = {
        {"a/b+c", "x/y+z", "k=a/b+c;", "k=x/y+z;"},
        {"a/b+c", "x/y+z", "//u:a%2Fb%2bc@h", "//u:x%2Fy%2bz@h"},
        {"a/b+c", "x/y+z", "\"a\\/b\\u002Bc\"", "\"x\\/y\\u002Bz\""},
        {"a\"b", "xyz", "\"{\\\"k\\\":\\\"a\\\\\\\"b\\\"}\"", "\"{\\\"k\\\":\\\"xyz\\\"}\""},
        {"a\\nb", "wxyz", "\"a\\\\nb\" 'a\\nb'", "\"wxyz\" 'wxyz'"},
        {"a%41b", "vwxyz", "a%41b a%2541b", "vwxyz vwxyz"},
        {"!ab", "xyz", ":%21ab@", ":xyz@"},
        {"a&<b", "wxyz", ">a&amp;&#60;b<", ">wxyz<"},
        {"it's", "wxyz", "'it'\\''s' 'it''s' 'it'\"'\"'s'", "'wxyz' 'wxyz' 'wxyz'"},
        {"a$b", "xyz", "a$$b \"a\\$b\"", "xyz \"xyz\""},
        {"\xc3\xa4\xf0\x9f\x94\x91", "uvwxyz", "\"\\u00e4\\ud83d\\udd11\"", "\"uvwxyz\""},
        {"abcdef", "xy", "[abcdef]", "[xy]"},
        {"ab", "uvwxyz", "[ab]", "[uvwxyz]"},
        {"abcdef", "uvwxyz", "abc\ndef abcde", "abc\ndef abcde"},
        {LOWER DIGITS, UPPER "9876543210", "  " LOWER "\r\n  01234\\n56789\n",
         "  " UPPER "\r\n  98765\\n43210\n"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct substitution one = {.from = slice_of(cases[i][0]), .to = slice_of(cases[i][1])};
        assert_string_equal(rewritten(cases[i][2], one), cases[i][3]);
    }
}

static const char *wrapped(const char *text, size_t width)
{
    _cleanup_(buffer_free) struct buffer out = {0};
    for (struct slice rest = slice_of(text); rest.len; slice_take(&rest, width))
        buffer_format(&out, "%.*s\n", (int)width, rest.data);
    return spell("%s", out.data);
}

/* Two documents that differ only in their secret must become the same. */
static void a_value_is_replaced_within_base64(_unused_ void **state)
{
    for (size_t round = 0; round < 200; round++) {
        const char *texts[] = {fake_text(8 + rng_below(&rng, 60), ALNUM),
                               fake_text(8 + rng_below(&rng, 60), ALNUM)};
        bool wraps = round % 2;
        texts[1] = wraps ? fake_text(strlen(texts[0]), ALNUM) : texts[1];
        struct substitution one = {.from = slice_of(texts[0]), .to = slice_of(texts[1])};
        for (size_t depth = 1 + rng_below(&rng, 3); depth--;) {
            const char *user = fake_text(rng_below(&rng, 50), ALNUM);
            for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
                const char *encoded = fake_base64(spell("%s:%s", user, texts[i]));
                texts[i] = spell("auth=%s\nnext=1", wraps ? wrapped(encoded, 64) : encoded);
            }
        }
        assert_string_equal(rewritten(texts[0], one), texts[1]);
    }
}

static void utf16_stays_utf16(_unused_ void **state)
{
    static const uint16_t before[] = u"\ufeff# \U0001f511 \u00ff\u0161\r\nK=p\u00e4ss\r\n";
    static const uint16_t after[] = u"\ufeff# \U0001f511 \u00ff\u0161\r\nK=wxyz\r\n";
    struct substitution one = {.from = slice_of("p\xe4ss"), .to = slice_of("wxyz")};
    char texts[2][sizeof(before)];
    for (int is_swapped = 0; is_swapped <= 1; is_swapped++) {
        for (size_t i = 0; i < sizeof(before); i++) {
            texts[0][i] = ((const char *)before)[i ^ is_swapped];
            texts[1][i] = ((const char *)after)[i ^ is_swapped];
        }
        _cleanup_(buffer_free) struct buffer out = {0};
        rewrite_text((struct slice){texts[0], sizeof(before)}, &(struct substitutions){&one, 1, 0},
                     &out);
        assert_int_equal(out.len, sizeof(after));
        assert_memory_equal(out.data, texts[1], out.len);
    }
}

static void a_short_word_is_replaced_only_where_it_is_wanted(_unused_ void **state)
{
    struct substitution word = {slice_of("root"), slice_of("wxyz"), .is_word = true, .spared = 1};
    assert_string_equal(rewritten("-uroot -proot rooted", word), "-uroot -pwxyz rooted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decoy_has_the_kind_and_prefix_of_each_token),
        cmocka_unit_test(checksums_agree_with_published_examples),
        cmocka_unit_test(a_value_without_a_shape_keeps_its_alphabet),
        cmocka_unit_test(a_jwt_keeps_its_claims),
        cmocka_unit_test(the_decoy_of_a_private_key_is_a_valid_key),
        cmocka_unit_test(an_obscured_password_can_be_revealed),
        cmocka_unit_test(a_value_is_replaced_in_any_spelling),
        cmocka_unit_test(a_value_is_replaced_within_base64),
        cmocka_unit_test(utf16_stays_utf16),
        cmocka_unit_test(a_short_word_is_replaced_only_where_it_is_wanted),
    };
    return cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
}

#include <string.h>

#include "secrets/encoders.h"
#include "secrets/matcher.h"
#include "support.h"

#define SYMBOLS ALNUM "+/-_=!&\"\\%"
#define VALUE_SIZE 97
#define ROUNDS 40

struct fixture {
    struct rng rng;
    struct matcher *matcher;
    struct value_filter filter;
    char value[VALUE_SIZE];
    size_t count;
    struct value_match last;
};

static int set_up(void **state)
{
    struct fixture *f = *state = xalloc(sizeof(*f));
    f->rng.state = 1;
    f->matcher = matcher_new(&f->filter);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    matcher_free(&f->matcher);
    free(f);
    return 0;
}

static void note(const struct value_match *match, void *context)
{
    struct fixture *f = context;
    f->count++;
    f->last = *match;
}

static size_t find(struct fixture *f, const char *data, size_t len, enum match_mode mode)
{
    f->count = 0;
    matcher_find(f->matcher, data, len, mode, note, f);
    return f->count;
}

/* Makes a new value the only one that the fixture owns. */
static void learn(struct fixture *f, size_t len, const char *alphabet)
{
    matcher_remove(f->matcher, f);
    matcher_add(f->matcher, rng_text(&f->rng, f->value, len, alphabet), len, f);
}

/* Encodes a piece of the value, with some text on each side to vary its alignment. */
static void disguise(struct fixture *f, struct buffer *out, const char *steps, size_t at,
                     size_t len)
{
    char around[VALUE_SIZE];
    buffer_format(out, "%s=", rng_text(&f->rng, around, rng_below(&f->rng, 90), ALNUM));
    buffer_add(out, f->value + at, len);
    buffer_format(out, "\n%s", rng_text(&f->rng, around, rng_below(&f->rng, 9), ALNUM));
    encode_as(steps, out);
}

static void expect_found(struct fixture *f, const char *steps, size_t at, size_t len,
                         enum match_mode mode)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    disguise(f, &text, steps, at, len);
    if (!find(f, text.data, text.len, mode) || f->last.owner != f)
        fail_msg("%s of %.*s was missed in %s", steps, (int)len, f->value + at, text.data);
}

static void whole_values_pass_the_filter_in_every_encoding(void **state)
{
    static const char *const encodings[] = {
        "plain",
        "reversed",
        "base64",
        "base64url",
        "wrap+base64",
        "crlf+base64",
        "base64+base64",
        "base64url+base64url+base64url",
        "wrap+base64+wrap+base64+wrap+base64",
        "base32",
        "lower+base32",
        "wrap+base32",
        "hex",
        "HEX",
        "od",
        "percent",
        "PERCENT",
        "json",
        "JSON",
        "utf16",
        "hex+base64",
        "hex+hex",
        "base64+HEX",
        "reversed+base64",
        "base64+reversed",
        "percent+base64",
        "base64+json",
        "json+wrap+base64",
        "percent+wrap+base64",
        "base64+utf16",
    };
    struct fixture *f = *state;
    for (int round = 0; round < ROUNDS; round++) {
        learn(f, 36 + rng_below(&f->rng, 60), round % 2 ? SYMBOLS : ALNUM);
        for (size_t i = 0; i < ARRAY_SIZE(encodings); i++)
            expect_found(f, encodings[i], 0, strlen(f->value), MATCH_BULK);
    }
}

static void any_sixteen_characters_are_enough(void **state)
{
    static const char *const encodings[] = {
        "plain", "reversed", "base64",  "base64url", "base64+base64", "base64+base64+base64",
        "hex",   "base32",   "PERCENT", "JSON",      "utf16",
    };
    struct fixture *f = *state;
    for (int round = 0; round < ROUNDS; round++) {
        learn(f, 64, round % 2 ? SYMBOLS : ALNUM);
        for (size_t i = 0; i < ARRAY_SIZE(encodings); i++)
            expect_found(f, encodings[i], rng_below(&f->rng, 64 - MATCH_LEN + 1), MATCH_LEN,
                         MATCH_BULK);
    }
}

static void short_text_is_decoded_in_any_mixture(void **state)
{
    static const char *const steps[] = {"base64", "base64url", "base32", "hex", "HEX"};
    struct fixture *f = *state;
    for (int round = 0; round < ROUNDS; round++) {
        learn(f, 24, SYMBOLS);
        _cleanup_free_ char *mixture =
            xformat("%s+%s+%s", steps[rng_below(&f->rng, ARRAY_SIZE(steps))],
                    steps[rng_below(&f->rng, ARRAY_SIZE(steps))],
                    round % 2 ? "reversed" : steps[rng_below(&f->rng, ARRAY_SIZE(steps))]);
        expect_found(f, mixture, 0, 24, MATCH_THOROUGH);
    }
}

static void names_match_across_labels_and_case(void **state)
{
    static const char *const encodings[] = {"labels", "labels+lower", "labels+hex",
                                            "labels+lower+base32", "labels+base64url"};
    struct fixture *f = *state;
    for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
        learn(f, 20, ALNUM);
        expect_found(f, encodings[i], 0, 20, MATCH_NAME);
    }
}

static void a_match_says_where_and_how(void **state)
{
    static const char *const encodings[] = {"plain", "hex", "base32", "reversed", "base64+hex"};
    struct fixture *f = *state;
    learn(f, 30, ALNUM);
    for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
        _cleanup_(buffer_free) struct buffer form = {0};
        buffer_add_text(&form, f->value);
        encode_as(encodings[i], &form);
        _cleanup_free_ char *text = xformat("see <%s> here", form.data);
        assert_int_equal(find(f, text, strlen(text), MATCH_BULK), 1);
        assert_string_equal(f->last.encoding, encodings[i]);
        assert_int_equal(f->last.start, 5);
        assert_int_equal(f->last.end, 5 + form.len);
    }
}

static void basic_authentication_is_named(void **state)
{
    struct fixture *f = *state;
    learn(f, 24, ALNUM);
    _cleanup_(buffer_free) struct buffer pair = {0};
    buffer_format(&pair, "user:%s", f->value);
    encode_as("base64", &pair);
    _cleanup_free_ char *header = xformat("Basic %s", pair.data);
    assert_int_equal(find(f, header, strlen(header), MATCH_THOROUGH), 1);
    assert_string_equal(f->last.encoding, "basic");
}

static void less_than_a_match_is_nothing(void **state)
{
    struct fixture *f = *state;
    learn(f, 40, ALNUM);
    _cleanup_free_ char *near = xformat("%.15s#%.15s", f->value, f->value + 16);
    assert_int_equal(find(f, near, strlen(near), MATCH_THOROUGH), 0);

    const char *counting = "xK9q0123456789abcdefT7mZ";
    matcher_add(f->matcher, counting, strlen(counting), f);
    assert_int_equal(find(f, "#0123456789abcdef#", 18, MATCH_THOROUGH), 0);
    assert_int_equal(find(f, counting, strlen(counting), MATCH_THOROUGH), 1);
}

static void a_short_value_is_matched_whole_in_any_one_encoding(void **state)
{
    static const char *const encodings[] = {
        "plain", "reversed", "base64",  "base64url", "wrap+base64", "crlf+base64", "base32", "hex",
        "HEX",   "od",       "percent", "PERCENT",   "json",        "JSON",        "utf16",
    };
    struct fixture *f = *state;
    for (int round = 0; round < 4 * ROUNDS; round++) {
        size_t len = MATCH_SHORT_MIN + round % (MATCH_LEN - MATCH_SHORT_MIN);
        learn(f, len, round / 8 % 2 ? SYMBOLS : ALNUM);
        for (size_t i = 0; i < ARRAY_SIZE(encodings); i++)
            expect_found(f, encodings[i], 0, len, MATCH_BULK);
        expect_found(f, "base64+base64", 0, len, MATCH_THOROUGH);
        assert_true(f->last.is_short);
        assert_int_equal(find(f, f->value, len - 1, MATCH_THOROUGH), 0);
        assert_int_equal(find(f, f->value + 1, len - 1, MATCH_BULK), 0);
    }
}

static void a_short_number_is_no_match_inside_a_longer_one(void **state)
{
    struct fixture *f = *state;
    matcher_add(f->matcher, "a3f91c07", 8, f);
    assert_int_equal(find(f, "commit 5ba3f91c07e2", 19, MATCH_BULK), 0);
    assert_int_equal(find(f, "pin=a3f91c07&", 13, MATCH_BULK), 1);
    assert_int_equal(find(f, "pin%3Da3f91c07", 14, MATCH_BULK), 1);
}

static void a_value_need_not_be_ascii(void **state)
{
    struct fixture *f = *state;
    learn(f, 24, "\xc3\xa4\xb6\xbc\x9f\xe2\x82\xac");
    expect_found(f, "plain", 0, 24, MATCH_BULK);
    expect_found(f, "percent", 0, 24, MATCH_BULK);
}

static void a_removed_value_is_forgotten(void **state)
{
    struct fixture *f = *state;
    char first[VALUE_SIZE];
    learn(f, 40, ALNUM);
    memcpy(first, f->value, sizeof(first));
    for (int round = 0; round < 10; round++)
        learn(f, 40, ALNUM);
    assert_int_equal(find(f, first, 40, MATCH_THOROUGH), 0);
    assert_int_equal(filter_next_hit(&f->filter, first, 40, 0), 40);
    assert_int_equal(find(f, f->value, 40, MATCH_BULK), 1);
}

static void many_values_neither_hide_one_nor_match_noise(void **state)
{
    struct fixture *f = *state;
    char other[VALUE_SIZE];
    learn(f, 40, ALNUM);
    for (int i = 0; i < 1000; i++)
        matcher_add(f->matcher, rng_text(&f->rng, other, 40, ALNUM), 40, other);
    expect_found(f, "base64", 0, 40, MATCH_BULK);

    size_t len = 1 << 20;
    _cleanup_free_ char *noise = rng_text(&f->rng, xalloc(len + 1), len, ALNUM "+/");
    assert_int_equal(filter_next_hit(&f->filter, noise, len, 0), len);
    for (size_t at = 1000; at < len - 40; at += 100003)
        memcpy(noise + at, f->value, 40);
    assert_int_equal(find(f, noise, len, MATCH_BULK), 11);
}

static void a_crowded_filter_says_so_and_keeps_what_it_had(void **state)
{
    struct fixture *f = *state;
    char other[VALUE_SIZE];
    learn(f, 40, ALNUM);
    size_t taken = 0;
    while (matcher_add(f->matcher, rng_text(&f->rng, other, 40, ALNUM), 40, other))
        assert_in_range(++taken, 1, 10000);
    assert_in_range(taken, 1000, 10000);
    assert_int_equal(find(f, other, 40, MATCH_BULK), 1);
    expect_found(f, "base64+base64+base64", 0, 40, MATCH_BULK);
}

/* Else one watch in a few hundred would copy every page of zeros to user space. */
static void padding_is_no_hit_even_if_the_filter_has_it_by_chance(void **state)
{
    struct fixture *f = *state;
    memset(f->filter.words, 0xff, sizeof(f->filter.words));
    static const char *const paddings[] = {"                ",
                                           "-=-=-=-=-=-=-=-=", "00 00 00 00 00 0",
                                           "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"};
    for (size_t i = 0; i < ARRAY_SIZE(paddings); i++)
        assert_int_equal(filter_next_hit(&f->filter, paddings[i], 16, 0), 16);
    assert_int_equal(filter_next_hit(&f->filter, "anything else is", 16, 0), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(whole_values_pass_the_filter_in_every_encoding),
        TEST(any_sixteen_characters_are_enough),
        TEST(short_text_is_decoded_in_any_mixture),
        TEST(names_match_across_labels_and_case),
        TEST(a_match_says_where_and_how),
        TEST(basic_authentication_is_named),
        TEST(less_than_a_match_is_nothing),
        TEST(a_short_value_is_matched_whole_in_any_one_encoding),
        TEST(a_short_number_is_no_match_inside_a_longer_one),
        TEST(a_value_need_not_be_ascii),
        TEST(a_removed_value_is_forgotten),
        TEST(many_values_neither_hide_one_nor_match_noise),
        TEST(padding_is_no_hit_even_if_the_filter_has_it_by_chance),
        TEST(a_crowded_filter_says_so_and_keeps_what_it_had),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

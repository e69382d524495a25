/* The search for tokens in bulk text: the anchors of patterns, and where a token may start. */
#include "support.h"

#include "base/text.h"
#include "rules/rules.h"

static struct rules *rules;
static struct rng rng = {11};

static void a_pattern_is_anchored_on_its_longest_plain_text(_unused_ void **state)
{
    static const struct {
        const char *pattern, *text;
        size_t min, max;
    } cases[] = {
        {"acme_(?<random>\\w+)", "acme_", 0, 0},
        {"\\bA\\.B\\d", "A.B", 0, 0},
        {"abc?", "ab", 0, 0},
        {"abc+d", "ab", 0, 0},
        {"[]a]{3}\\dQ~", "Q~", 4, 4},
        {"(?<random>\\w{2,5}MARK)x", "MARKx", 2, 5},
        {"g(?:ab|c)-key", "-key", 1, 5},
        {"(?:bot\\K)?\\d{8}:AA", ":AA", 8, 13},
        {"ab(?:cdef)?", "ab", 0, 0},
        {"ab(?:c+|d)efgh", "ab", 0, 0},
        {"ab(?i)cdef", "ab", 0, 0},
        {"ab(?=cdef)", "ab", 0, 0},
        {"ab\\x41cdef", "ab", 0, 0},
        {"ab.{2,}cdef", "ab", 0, 0},
        {"one|two", "", 0, 0},
        {"a[(]b|two", "", 0, 0},
        {"(?i)acme", "", 0, 0},
        {"\\w+acme", "", 0, 0},
        {"(?<unclosed", "", 0, 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct anchor anchor = anchor_of(cases[i].pattern);
        assert_string_equal(anchor.text, cases[i].text);
        assert_int_equal(anchor.min_offset, cases[i].min);
        assert_int_equal(anchor.max_offset, cases[i].max);
        free(anchor.text);
    }
}

/* One that has none would have every word of every message tried. */
static void every_built_in_shape_has_an_anchor(_unused_ void **state)
{
    array_each(kind, &rules->credentials) {
        array_each(shape, &kind->shapes) {
            if (shape_anchor(*shape)->len < 2)
                fail_msg("shape %td of %s has no anchor", shape - kind->shapes.items, kind->kind);
        }
    }
}

static bool is_found(const struct rules *in, const char *before, const char *token,
                     const char *after)
{
    _cleanup_free_ char *text = xformat("%s%s%s", before, token, after);
    struct token found;
    if (!rules_next_token(in, text, strlen(text), 0, &found))
        return false;
    assert_int_equal(found.value.start, strlen(before));
    assert_int_equal(found.value.end, strlen(before) + strlen(token));
    assert_false(rules_next_token(in, text, strlen(text), found.value.end, &found));
    return true;
}

static void a_token_starts_a_word(_unused_ void **state)
{
    static const char *const apart[] = {
        "", " ", "a=", "\"", "a%3D", "a\\n", "a\\u003d", "${A:-", "/v1/", "\xff", "\033[1;31m",
    };
    static const char *const joined[] = {"a", "9", "a_", "a-", "%3", "[1m"};
    char a[80], b[80];
    _cleanup_free_ char *prefixed = xformat("ghp_%s", rng_text(&rng, a, 36, ALNUM));
    _cleanup_free_ char *marked =
        xformat("%s.atlasv1.%s", rng_text(&rng, a, 14, ALNUM), rng_text(&rng, b, 67, ALNUM));
    for (size_t i = 0; i < ARRAY_SIZE(apart); i++) {
        assert_true(is_found(rules, apart[i], prefixed, ""));
        assert_true(is_found(rules, apart[i], marked, "\" and more"));
    }
    for (size_t i = 0; i < ARRAY_SIZE(joined); i++)
        assert_false(is_found(rules, joined[i], prefixed, ""));
}

static void a_stretch_of_base64_is_no_token(_unused_ void **state)
{
    char random[40], run[80];
    _cleanup_free_ char *key = xformat("AIza%s", rng_text(&rng, random, 35, ALNUM));
    _cleanup_free_ char *base64 = xformat("%s/", rng_text(&rng, run, 39, ALNUM));
    assert_false(is_found(rules, base64, key, "+abc"));
    _cleanup_free_ char *line = xformat("%s\r\n", rng_text(&rng, run, 64, ALNUM));
    assert_false(is_found(rules, line, key, "\r\n"));
    assert_true(is_found(rules, "GET /collect/everything/from/here/", key, " HTTP/1.1"));
}

static void add_rules(struct rules **own, const char *json)
{
    assert_int_equal(rules_new(own), 0);
    assert_int_equal(rules_add_text(*own, "test", json, strlen(json)), 0);
    assert_int_equal(rules_finish(*own), 0);
}

static void a_users_shape_needs_no_anchor(_unused_ void **state)
{
    _cleanup_(rules_free) struct rules *own = NULL;
    add_rules(&own, "{\"version\": 1, \"credentials\": {\"kind\": \"acme\","
                    " \"shapes\": \"(?i)acme\\\\d+\"}}");
    assert_true(is_found(own, "a key: ", "AcMe123", "."));
}

static void a_published_example_is_no_token(_unused_ void **state)
{
    char random[40];
    rng_text(&rng, random, 36, ALNUM);
    _cleanup_free_ char *token = xformat("ghp_%s", random);
    _cleanup_free_ char *json =
        xformat("{\"version\": 1, \"examples\": {\"our manual\": \"%.8s\"}}", random);
    _cleanup_(rules_free) struct rules *own = NULL;
    add_rules(&own, json);
    assert_true(is_found(rules, "", token, ""));
    assert_false(is_found(own, "", token, ""));

    const char *bad = "{\"version\": 1, \"examples\": {\"our manual\": \"short\"}}";
    assert_int_not_equal(rules_add_text(own, "test", bad, strlen(bad)), 0);
}

static void every_token_is_found_among_random_bytes(_unused_ void **state)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    size_t starts[200];
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        for (size_t left = rng_below(&rng, 3000); left; left--)
            buffer_add_char(&text, (char)rng_next(&rng));
        char a[80], b[80];
        buffer_add_char(&text, '\0');
        starts[i] = text.len;
        rng_text(&rng, a, i % 2 ? 34 : 14, ALNUM);
        if (i % 2)
            buffer_format(&text, "hf_%s ", a);
        else
            buffer_format(&text, "%s.atlasv1.%s ", a, rng_text(&rng, b, 67, ALNUM));
    }

    struct token token = {0};
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        assert_true(rules_next_token(rules, text.data, text.len, token.value.end, &token));
        assert_int_equal(token.value.start, starts[i]);
    }
    assert_false(rules_next_token(rules, text.data, text.len, token.value.end, &token));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pattern_is_anchored_on_its_longest_plain_text),
        cmocka_unit_test(every_built_in_shape_has_an_anchor),
        cmocka_unit_test(a_token_starts_a_word),
        cmocka_unit_test(a_stretch_of_base64_is_no_token),
        cmocka_unit_test(a_users_shape_needs_no_anchor),
        cmocka_unit_test(a_published_example_is_no_token),
        cmocka_unit_test(every_token_is_found_among_random_bytes),
    };
    if (rules_new(&rules))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    rules_free(&rules);
    return failed;
}

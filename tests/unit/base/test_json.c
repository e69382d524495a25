#include "support.h"

#include <errno.h>

#include "base/json.h"
#include "base/text.h"

static const char sample[] = "\xef\xbb\xbf{\"é\": [1, -2.5e3, true, null, \"\\ud83d\\ude00\"],\r\n"
                             "  \"b\": {\"c\": false}}";

static void faults_have_a_place_and_a_cause(_unused_ void **state)
{
    static const struct {
        const char *text, *cause;
        size_t line, column;
    } cases[] = {
        {"", "empty", 1, 1},
        {"{\"a\": 1,\n \"b\": 2, \"a\": 3}", "duplicate", 2, 10},
        {"[{\"a\": 1, \"\\u0061\": 2}]", "duplicate", 1, 11},
        {"{} x", "more text", 1, 4},
        {"[\"é\xff\"]", "UTF-8", 1, 4},
        {"[\"\\u0000\"]", "\\u0000", 1, 9},
        {"[\"\\ud800\"]", "surrogate", 1, 9},
        {"[\"\\d\"]", "escape", 1, 4},
        {"[1,\r\n]", "comma", 2, 1},
        {"[01]", "expected ','", 1, 3},
        {"{// note\n}", "comments", 1, 2},
        {"\xff\xfe{", "UTF-16", 1, 1},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        cJSON *json = NULL;
        struct json_error error;
        assert_int_equal(json_parse(&json, cases[i].text, strlen(cases[i].text), &error), -EBADMSG);
        assert_non_null(strstr(error.cause, cases[i].cause));
        assert_int_equal(error.place.line, cases[i].line);
        assert_int_equal(error.place.column, cases[i].column);
    }
}

static void nodes_are_found_again_in_the_text(_unused_ void **state)
{
    _cleanup_(json_wipe) cJSON *json = NULL;
    assert_int_equal(json_parse(&json, sample, strlen(sample), NULL), 0);
    const cJSON *node = json_get(json_get(json, "b"), "c");
    struct json_place place = json_locate(sample, strlen(sample), json, node);
    assert_int_equal(place.line, 2);
    assert_int_equal(place.column, 9);
    assert_null(json_get(json, "B"));
}

static void nesting_is_limited(_unused_ void **state)
{
    for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 1; depth++) {
        _cleanup_(buffer_free) struct buffer text = {0};
        _cleanup_(json_free) cJSON *json = NULL;
        memset(buffer_extend(&text, depth), '[', depth);
        memset(buffer_extend(&text, depth), ']', depth);
        assert_int_equal(json_parse(&json, text.data, text.len, NULL) == 0,
                         depth == JSON_MAX_DEPTH);
    }
}

static void every_cut_is_known_as_one(_unused_ void **state)
{
    for (size_t len = strchr(sample, ':') - sample; len < strlen(sample); len++) {
        cJSON *json = NULL;
        struct json_error error;
        assert_int_equal(json_parse(&json, sample, len, &error), -EBADMSG);
        assert_string_equal(error.cause, "the text ends too early");
    }
}

static void cjson_takes_all_that_the_scanner_does(_unused_ void **state)
{
    struct rng rng = {1};
    for (int round = 0; round < 20000; round++) {
        _cleanup_free_ char *text = xstrdup(sample);
        _cleanup_(json_free) cJSON *json = NULL;
        struct json_error error;
        text[rng_below(&rng, strlen(sample))] = (char)rng_next(&rng);
        if (json_parse(&json, text, strlen(sample), &error))
            assert_string_not_equal(error.cause, "out of memory");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_have_a_place_and_a_cause),
        cmocka_unit_test(nodes_are_found_again_in_the_text),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(every_cut_is_known_as_one),
        cmocka_unit_test(cjson_takes_all_that_the_scanner_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

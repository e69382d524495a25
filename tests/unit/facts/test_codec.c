#include "support.h"

#include <errno.h>

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"
#include "facts/codec.h"
#include "facts/random_facts.h"
#include "facts/schema.h"
#include "scratch.h"

static void assert_same_members(const member_list *members, const void *a, const void *b)
{
    array_each(member, members) {
        const void *left = (const char *)a + member->offset,
                   *right = (const char *)b + member->offset;
        const text_list *these = left, *those = right;
        if (member->type == MEMBER_TEXT)
            assert_true(text_equal(*(char *const *)left, *(char *const *)right));
        else if (member->type < MEMBER_TEXTS)
            assert_memory_equal(left, right, member->size);
        else
            assert_int_equal(these->count, those->count);

        for (size_t i = 0; member->type >= MEMBER_TEXTS && i < these->count; i++) {
            if (member->type == MEMBER_TEXTS)
                assert_string_equal(these->items[i], those->items[i]);
            else if (member->type == MEMBER_IDS)
                assert_memory_equal(&these->items[i], &those->items[i], sizeof(fingerprint_t));
            else
                assert_same_members(&sighting_members, &((const sighting_list *)left)->items[i],
                                    &((const sighting_list *)right)->items[i]);
        }
    }
}

static void every_fact_comes_back_the_same(_unused_ void **state)
{
    _cleanup_(fact_decoder_free) struct fact_decoder decoder = {0};
    _cleanup_(buffer_free) struct buffer line = {0};
    struct rng rng = {1};
    for (int i = 0; i < 4000; i++, random_reset()) {
        struct fact fact = random_fact(&rng, i % FACT_TYPES);
        buffer_truncate(&line, 0);
        fact_encode(&(struct json_writer){.out = &line, .ascii = i & 1}, NULL, &fact);

        _cleanup_(json_free) cJSON *json = NULL;
        assert_int_equal(json_parse(&json, line.data, line.len, NULL), 0);
        assert_true(text_equal(json_get_text(json, "sandbox"), fact.sandbox));
        assert_int_equal(fact_decode(&decoder, line.data, line.len), 0);
        assert_int_equal(decoder.fact.type, fact.type);
        assert_same_members(&common_members, &fact, &decoder.fact);
        assert_same_members(&body_members[fact.type], &fact, &decoder.fact);
    }
}

/* A member that is added to fact.h and not to the schema would be missing from every replay. */
static void the_schema_leaves_no_room_for_another_member(_unused_ void **state)
{
    struct fact fact;
    const size_t sizes[FACT_TYPES] = {
        [FACT_START] = sizeof(fact.start),
        [FACT_RULES] = sizeof(fact.rules),
        [FACT_FORK] = sizeof(fact.fork),
        [FACT_SANDBOX] = sizeof(fact.new_sandbox),
        [FACT_EXEC] = sizeof(fact.exec),
        [FACT_CREDENTIAL] = sizeof(fact.credential),
        [FACT_EXIT] = sizeof(fact.exit),
        [FACT_READ] = sizeof(fact.read),
        [FACT_GETENV] = sizeof(fact.getenv),
        [FACT_PUT] = sizeof(fact.channel),
        [FACT_NAME] = sizeof(fact.name),
        [FACT_SEND] = sizeof(fact.send),
        [FACT_GAP] = sizeof(fact.gap),
        [FACT_END] = sizeof(fact.end),
        [FACT_CONTAINER] = sizeof(fact.container),
        [FACT_ARGS] = sizeof(fact.new_args),
    };
    for (int type = 0; type < FACT_TYPES; type++) {
        bool covered[sizeof(fact)] = {0};
        array_each(member, &body_members[type])
            memset(covered + member->offset, true, member->size);
        for (size_t at = 0; at < sizes[type]; at += sizeof(void *))
            if (!covered[offsetof(struct fact, start) + at])
                fail_msg("the schema of \"%s\" lacks the member at %zu", fact_type_name(type), at);
    }
}

static void nothing_is_taken_that_is_not_json(_unused_ void **state)
{
    _cleanup_(fact_decoder_free) struct fact_decoder decoder = {0};
    _cleanup_(buffer_free) struct buffer line = {0};
    static const char syntax[] = "\"\\{}[],: 0-e.u\x80";
    struct rng rng = {2};
    for (int i = 0; i < 10000; i++, random_reset()) {
        struct fact fact = random_fact(&rng, i % FACT_TYPES);
        fact_encode_line(&line, &fact);
        line.data[rng_below(&rng, line.len)] = syntax[rng_below(&rng, sizeof(syntax))];

        _cleanup_(json_free) cJSON *json = NULL;
        if (fact_decode(&decoder, line.data, line.len))
            assert_true(decoder.column > 0 && *decoder.cause);
        else
            assert_int_equal(json_parse(&json, line.data, line.len, NULL), 0);
    }
}

static void order_and_spacing_do_not_matter(_unused_ void **state)
{
    _cleanup_(fact_decoder_free) struct fact_decoder decoder = {0};
    const char *line = " { \"args\" : [ \"a\\/\" , \"\\u00e9\" ] , \"process\" : [ 7 , 8 ] ,"
                       " \"time\" : \"5\" , \"type\" : \"exec\" }\r";
    assert_int_equal(fact_decode(&decoder, line, strlen(line)), 0);
    assert_int_equal(decoder.fact.type, FACT_EXEC);
    assert_int_equal(decoder.fact.process.start, 8);
    assert_string_equal(decoder.fact.exec.args.items[0], "a/");
    assert_string_equal(decoder.fact.exec.args.items[1], "é");
}

static void faults_have_a_column_and_a_cause(_unused_ void **state)
{
    static const struct {
        const char *line, *cause;
        size_t column;
    } cases[] = {
        {"[]", "expected an object", 1},
        {"{\"type\":\"dance\"}", "unknown type", 9},
        {"{\"type\":\"exit\"}", "\"time\" is missing", 15},
        {"{\"type\":\"exit\",\"time\":5}", "\"time\" must be a string", 23},
        {"{\"type\":\"exit\",\"staus\":0}", "unknown key \"staus\"", 16},
        {"{\"type\":\"exit\",\"status\":1,\"status\":1}", "duplicate", 27},
        {"{\"type\":\"send\",\"port\":65536}", "0 to 65535", 23},
        {"{\"type\":\"send\",\"address\":\"1.2.3\"}", "IP address", 26},
        {"{\"type\":\"send\",\"sightings\":[{}]}", "\"fingerprint\" is missing", 30},
        {"{\"type\":\"exec\",\"user\":\"\xff\"}", "UTF-8", 24},
        {"{\"type\":\"exit\",\"time\":\"5\"} x", "more text", 28},
    };
    _cleanup_(fact_decoder_free) struct fact_decoder decoder = {0};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(fact_decode(&decoder, cases[i].line, strlen(cases[i].line)), -EBADMSG);
        assert_contains(decoder.cause, cases[i].cause);
        assert_int_equal(decoder.column, cases[i].column);
    }
}

static void the_densest_lists_fit(_unused_ void **state)
{
    _cleanup_(fact_decoder_free) struct fact_decoder decoder = {0};
    _cleanup_(buffer_free) struct buffer line = {0};
    buffer_add_text(&line, "{\"type\":\"exec\",\"time\":\"1\",\"args\":[\"\"");
    for (int i = 1; i < 200000; i++)
        buffer_add_text(&line, ",\"\"");
    buffer_add_text(&line, "]}");
    assert_int_equal(fact_decode(&decoder, line.data, line.len), 0);
    assert_int_equal(decoder.fact.exec.args.count, 200000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fact_comes_back_the_same),
        cmocka_unit_test(the_schema_leaves_no_room_for_another_member),
        cmocka_unit_test(nothing_is_taken_that_is_not_json),
        cmocka_unit_test(order_and_spacing_do_not_matter),
        cmocka_unit_test(faults_have_a_column_and_a_cause),
        cmocka_unit_test(the_densest_lists_fit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Ordinary requests stay within the bounds. Bombs pass them, say so, and blind nobody else. */
#include "base/clock.h"
#include "protocols/content/outcome.h"

#define SECRET "correct-horse-battery-staple"
#define MIB ((size_t)1 << 20)
#define PIECE 16384

static void make(struct buffer *out, const char *command)
{
    buffer_add_text(out, SECRET);
    pipe_through(out, command);
}

static void send_whole(struct outcome *outcome, struct content_budget *budget,
                       const struct buffer *input)
{
    struct content_handler handler = outcome_handler(outcome);
    handler.blob = NULL;
    outcome->wanted = SECRET;
    content_read_text(input->data, input->len, budget, &handler);
}

static void zeros_before_a_secret_do_not_hide_it(_unused_ void **state)
{
    static const struct {
        enum content_coding coding;
        const char *command;
    } cases[] = {
        {CODING_NONE, "(head -c 8M /dev/zero; cat) | gzip"},
        {CODING_NONE, "(head -c 8M /dev/zero; cat) | zstd -q | base64"},
        {CODING_BROTLI, "(head -c 8M /dev/zero; cat) | brotli -q 4"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        BUFFER(input);
        make(&input, cases[i].command);
        OUTCOME(outcome);
        outcome.wanted = SECRET;
        read_in_steps(&outcome, cases[i].coding, &input, WHOLE);
        assert_true(outcome.found);
        assert_no_blob(&outcome, cases[i].command);
    }
}

static void a_body_that_compresses_well_is_read(_unused_ void **state)
{
    BUFFER(input);
    make(&input, "(yes '{\"level\":\"info\",\"message\":\"nothing has changed\"},' | head -c 40M;"
                 " cat) | gzip");
    assert_true(input.len < 40 * MIB / 200);

    OUTCOME(outcome);
    outcome.wanted = SECRET;
    struct content_budget budget = {0};
    struct content_handler handler = outcome_handler(&outcome);
    handler.blob = NULL;
    _cleanup_(content_free) struct content *content = content_new(CODING_GZIP, &budget);
    for (size_t at = 0; at < input.len; at += PIECE)
        content_feed(content, input.data + at, MIN(PIECE, input.len - at), &handler);
    assert_true(outcome.found);
    assert_int_equal(outcome.unread, 0);
}

static void a_bomb_is_unread_however_it_is_fed(_unused_ void **state)
{
    static const char *const commands[] = {"head -c 48M /dev/zero | zstd -q",
                                           "head -c 48M /dev/zero | zstd -q | gzip | base64"};
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        BUFFER(input);
        make(&input, commands[i]);
        OUTCOME(whole);
        send_whole(&whole, &(struct content_budget){0}, &input);
        assert_int_equal(whole.unread, 1);
        assert_in_range(whole.unpacked_len, 8 * MIB, 16 * MIB);

        OUTCOME(split);
        split.wanted = SECRET;
        struct content_budget budget = {0};
        struct content_handler handler = outcome_handler(&split);
        handler.blob = NULL;
        _cleanup_(content_free) struct content *content = content_new(CODING_NONE, &budget);
        for (size_t at = 0; at < input.len; at++)
            content_feed(content, input.data + at, 1, &handler);
        assert_true(split.unread > 0);
        assert_in_range(split.unpacked_len, 8 * MIB, 40 * MIB);
    }
}

static void bombs_leave_small_requests_alone(_unused_ void **state)
{
    BUFFER(bomb);
    BUFFER(small);
    BUFFER(large);
    make(&bomb, "head -c 20M /dev/zero | gzip");
    make(&small, "(seq 3000; cat) | gzip");
    make(&large, "(head -c 4M /dev/zero; cat) | gzip");

    /* As if earlier bombs had used up most of the burst. */
    struct content_budget budget = {.now = HOUR, .spent_until = HOUR + 15900 * MILLISECOND};
    OUTCOME(bombs);
    for (int i = 0; i < 1000; i++)
        send_whole(&bombs, &budget, &bomb);
    assert_true(bombs.unread >= 1000);
    assert_true(bombs.unpacked_len < 1000 * 64 * 1024 + 16 * MIB);

    OUTCOME(beside);
    for (int i = 0; i < 50; i++)
        send_whole(&beside, &budget, &small);
    assert_true(beside.found);
    assert_int_equal(beside.unread, 0);

    OUTCOME(now);
    OUTCOME(later);
    send_whole(&now, &budget, &large);
    assert_int_equal(now.unread, 1);
    budget.now += SECOND;
    send_whole(&later, &budget, &large);
    assert_true(later.found);
    assert_int_equal(budget.memory, 0);
}

static void nesting_has_a_limit(_unused_ void **state)
{
    BUFFER(input);
    make(&input,
         "(yes text | head -n 99; cat) | gzip | gzip | gzip | gzip | gzip | gzip | gzip | gzip");
    OUTCOME(within);
    send_whole(&within, &(struct content_budget){0}, &input);
    assert_true(within.found);
    assert_int_equal(within.unread, 0);

    pipe_through(&input, "gzip");
    OUTCOME(past);
    send_whole(&past, &(struct content_budget){0}, &input);
    assert_true(past.unread > 0);
}

static void windows_have_a_limit(_unused_ void **state)
{
    BUFFER(huge);
    BUFFER(large);
    BUFFER(usual);
    make(&huge, "zstd -q --long=28");
    make(&large, "zstd -q --long=27");
    make(&usual, "zstd -q");
    struct content_budget budget = {0};
    OUTCOME(refused);
    send_whole(&refused, &budget, &huge);
    assert_int_equal(refused.unread, 1);

    OUTCOME(open);
    struct content_handler handler = outcome_handler(&open);
    struct content *readers[4];
    for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
        readers[i] = content_new(CODING_ZSTD, &budget);
        content_feed(readers[i], large.data, large.len - 1, &handler);
    }
    assert_int_equal(open.unread, ARRAY_SIZE(readers) - 1);
    assert_in_range(budget.memory, 128 * MIB, 160 * MIB);

    OUTCOME(beside);
    send_whole(&beside, &budget, &usual);
    assert_true(beside.found);
    for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
        content_free(&readers[i]);
    assert_int_equal(budget.memory, 0);
}

static void a_declared_stream_stays_unread_until_it_ends(_unused_ void **state)
{
    BUFFER(bomb);
    BUFFER(small);
    make(&bomb, "head -c 20M /dev/zero | gzip | tail -c +11");
    make(&small, "gzip | tail -c +11");

    OUTCOME(outcome);
    outcome.wanted = SECRET;
    struct content_budget budget = {0};
    struct content_handler handler = outcome_handler(&outcome);
    handler.blob = NULL;
    _cleanup_(content_free) struct content *content = content_new(CODING_RAW_DEFLATE, &budget);
    content_feed(content, bomb.data, bomb.len, &handler);
    content_feed(content, small.data, small.len, &handler);
    assert_int_equal(outcome.unread, 2);
    content_end(content, &handler);
    content_feed(content, small.data, small.len, &handler);
    assert_int_equal(outcome.unread, 2);
    assert_true(outcome.found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zeros_before_a_secret_do_not_hide_it),
        cmocka_unit_test(a_body_that_compresses_well_is_read),
        cmocka_unit_test(a_bomb_is_unread_however_it_is_fed),
        cmocka_unit_test(bombs_leave_small_requests_alone),
        cmocka_unit_test(nesting_has_a_limit),
        cmocka_unit_test(windows_have_a_limit),
        cmocka_unit_test(a_declared_stream_stays_unread_until_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

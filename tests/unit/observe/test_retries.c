#include "base/buffer.h"
#include "base/memory.h"
#include "observe/connections/retries.h"
#include "support.h"

#include <sys/param.h>

#define STREAM_SIZE ((size_t)2 << 20)
#define CALL_MAX ((size_t)128 << 10)
#define CHUNK 8192

/* However much of each call is taken, the bytes that count as new are the stream, once. */
static void short_writes_add_up_to_the_stream(_unused_ void **state)
{
    struct rng rng = {1};
    _cleanup_free_ char *text = rng_text(&rng, xalloc(STREAM_SIZE + 1), STREAM_SIZE, ALNUM);
    _cleanup_(retries_free) struct retries *retries = retries_new();
    _cleanup_(buffer_free) struct buffer fresh = {0};
    struct stream_position position = {0};

    for (size_t taken = 0; fresh.len < STREAM_SIZE;) {
        size_t call = 1 + rng_below(&rng, MIN(CALL_MAX, STREAM_SIZE - taken));
        for (size_t at = taken; at < taken + call; at += CHUNK) {
            struct write_attempt offer = {at, text + at, MIN(CHUNK, taken + call - at), call};
            struct retry_overlap verdict = retries_compare(retries, &position, &offer);
            assert_false(verdict.broken || verdict.missing || verdict.unchecked);
            buffer_add(&fresh, offer.data + verdict.repeated, offer.len - verdict.repeated);
        }
        taken += rng_below(&rng, 2) ? call : rng_below(&rng, call);
    }
    assert_int_equal(fresh.len, STREAM_SIZE);
    assert_memory_equal(fresh.data, text, STREAM_SIZE);
}

static void other_bytes_at_an_old_offset_are_no_retry(_unused_ void **state)
{
    _cleanup_(retries_free) struct retries *retries = retries_new();
    struct stream_position position = {0};
    retries_compare(retries, &position, &(struct write_attempt){100, "harmless", 8, 8});
    struct retry_overlap verdict =
        retries_compare(retries, &position, &(struct write_attempt){104, "leak", 4, 4});
    assert_true(verdict.broken);
    assert_int_equal(verdict.repeated, 0);
    verdict = retries_compare(retries, &position, &(struct write_attempt){118, "late", 4, 4});
    assert_int_equal(verdict.missing, 10);
}

static void a_retry_whose_bytes_were_forgotten_is_unchecked(_unused_ void **state)
{
    _cleanup_(retries_free) struct retries *retries = retries_new();
    struct stream_position first = {0};
    struct write_attempt offer = {0, "request", 7, 7};
    retries_compare(retries, &first, &offer);
    for (int i = 0; i < 100; i++)
        retries_compare(retries, &(struct stream_position){0}, &offer);
    assert_int_equal(retries_compare(retries, &first, &offer).unchecked, 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_writes_add_up_to_the_stream),
        cmocka_unit_test(other_bytes_at_an_old_offset_are_no_retry),
        cmocka_unit_test(a_retry_whose_bytes_were_forgotten_is_unchecked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

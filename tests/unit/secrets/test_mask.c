/* Masking does not depend on how writes divide the output. */
#include <zlib.h>

#include "observe/observer_rig.h"
#include "secrets/mask.h"

static void start_with_token(struct observer_rig *rig)
{
    _cleanup_free_ char *variables = xformat("GITHUB_TOKEN=%s|", rig->token);
    observer_rig_start(rig, "run");
    observer_rig_exec(rig, 1, "program|", variables);
}

static struct mask_damage mask_in_pieces(struct observer_rig *rig, const char *data, size_t size,
                                         struct buffer *out)
{
    _cleanup_(masker_free) struct masker *masker = masker_new(observer_vault(rig->observer), false);
    for (size_t at = 0, len; at < size; at += len) {
        len = 4 + rng_below(&rig->rng, 30);
        len = MIN(len, size - at);
        masker_feed(masker, data + at, len, MASK_MORE, out);
    }
    assert_false(masker_feed(masker, "", 0, MASK_END, out));
    return masker_damage(masker);
}

static void text_is_masked(void **state)
{
    struct observer_rig *rig = *state;
    start_with_token(rig);
    _cleanup_free_ char *text = xformat("token: %s, and\nagain %s\nend", rig->token, rig->token);
    for (int round = 0; round < 200; round++) {
        _cleanup_(buffer_free) struct buffer out = {0};
        assert_false(mask_in_pieces(rig, text, strlen(text), &out).overwritten);
        assert_string_equal(buffer_text(&out), "token: ghp_***, and\nagain ghp_***\nend");
    }
}

static void other_data_keeps_its_length(void **state)
{
    struct observer_rig *rig = *state;
    start_with_token(rig);
    char data[1024] = "";
    memcpy(data + 512, rig->token, strlen(rig->token));
    for (int round = 0; round < 200; round++) {
        _cleanup_(buffer_free) struct buffer out = {0};
        assert_true(mask_in_pieces(rig, data, sizeof(data), &out).overwritten);
        assert_int_equal(out.len, sizeof(data));
        assert_null(memmem(out.data, out.len, rig->token + 4, 8));
    }
}

static void no_piece_of_a_compressed_value_can_be_unpacked(void **state)
{
    struct observer_rig *rig = *state;
    start_with_token(rig);
    _cleanup_(buffer_free) struct buffer text = {0};
    for (int line = 0; line < 2000; line++)
        buffer_format(&text, "N%d=%s\n", line * line, line == 1500 ? rig->token : "plain");
    static Bytef packed[64 << 10], unpacked[64 << 10];
    uLongf packed_len = sizeof(packed);
    assert_int_equal(compress(packed, &packed_len, (Bytef *)text.data, text.len), Z_OK);

    for (int round = 0; round < 20; round++) {
        _cleanup_(buffer_free) struct buffer out = {0};
        assert_true(mask_in_pieces(rig, (char *)packed, packed_len, &out).withheld);
        uLongf len = sizeof(unpacked);
        assert_int_not_equal(uncompress(unpacked, &len, (Bytef *)out.data, out.len), Z_OK);
        assert_non_null(memmem(unpacked, len, "N10000=plain", 12));
        assert_null(memmem(unpacked, len, rig->token, 6));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        observer_test(text_is_masked),
        observer_test(other_data_keeps_its_length),
        observer_test(no_piece_of_a_compressed_value_can_be_unpacked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

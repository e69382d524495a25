/* Wrappers made by the real programs, in every wrapping, fed in pieces of every size. */
#define ZLIB_CONST
#include <zlib.h>

#include "protocols/content/outcome.h"

/* A secret made of words, so that it is no blob itself. */
#define SECRET "correct-horse-battery-staple"
#define PYTHON(expression)                                                                      \
    "python3 -c 'import sys, zlib, json, urllib.parse as url; data = sys.stdin.buffer.read(); " \
    "sys.stdout.buffer.write(" expression ")'"
#define GIT "git -c user.name=Lab -c user.email=lab@example.test -c init.defaultBranch=main "
#define COMMIT "cat >.env; " GIT "init -q; git add .env; " GIT "commit -qm first; "

static const struct {
    const char *command, *name;
} packers[] = {
    {"gzip", "gzip"},
    {"cat >settings.env; gzip -1c settings.env", "gzip"},
    {"echo first member | gzip; gzip", "gzip"},
    {PYTHON("zlib.compress(data)"), "zlib"},
    {PYTHON("zlib.compress(data, 0)"), "zlib"},
    {"zstd -q", "zstd"},
    {"cat >a.env; echo more text >b.txt; zip -q out.zip b.txt a.env; cat out.zip", "zip"},
    {"zip -q - - | cat", "zip"}, /* with a data descriptor */
    {COMMIT "echo HEAD | git pack-objects -q --revs --stdout", "git-pack"},
};

static const struct {
    const char *command, *name;
} wrappers[] = {
    {"cat", ""},
    {"printf 'Some text comes first: '; cat; echo ' and some after.'", ""},
    {"cat >inner; tar c inner", ""},
    {"base64", "base64+"},
    {"printf 'NAME=value\\nDATA='; base64 -w0; printf '\\nHOME=/home/runner\\n'", "base64+"},
    {"printf /upload/; base64 -w0 | tr +/ -_ | tr -d =", "base64+"},
    {"base64 -w 37 | sed 's/$/\\r/'", "base64+"},
    {"echo 'data: |'; base64 -w 64 | sed 's/^/    /'", "base64+"},
    {"printf '{\"a\":\"'; base64 | sed 's,/,\\\\/,g; s/$/\\\\n/' | tr -d '\\n'; echo '\"}'",
     "base64+"},
    {"printf a=; base64 -w0 | sed 's,/,%2F,g; s/+/%2B/g; s/=/%3D/g'; printf '&b=1'", "base64+"},
    {"(printf 'x'; cat) | base64", "base64+"},
    {"cat >inner; tar c inner | base64", "base64+"},
    {"od -An -v -tx1 | tr -d ' \\n'", "hex+"},
    {"od -An -v -tx1 -w30 | tr -d ' ' | tr a-f A-F", "hex+"},
    {"base64 -w0 | base64", "base64+base64+"},
    {"(printf '{\"file\":\"'; base64 -w0; echo '\"}') | gzip | base64", "base64+gzip+base64+"},
    {"zstd -q | gzip", "gzip+zstd+"},
};

static void make_payload(struct buffer *out, struct rng *rng, size_t lines)
{
    add_variables(out, rng, lines);
    buffer_add_text(out, "PASSWORD=" SECRET "\n");
    add_variables(out, rng, 5);
}

static void assert_unpacks(const struct buffer *input, enum content_coding coding,
                           const char *wrapping, struct rng *rng, const char *what)
{
    static const size_t steps[] = {WHOLE, 1, 0, 0};
    for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
        OUTCOME(outcome);
        outcome.wanted = SECRET;
        if (steps[i])
            read_in_steps(&outcome, coding, input, steps[i]);
        else
            read_in_random_steps(&outcome, coding, input, rng);
        if (!outcome.found)
            fail_msg("not found in steps of %zu: %s", steps[i], what);
        assert_string_equal(outcome.wrapping, wrapping);
        assert_no_blob(&outcome, what);
    }
}

static void every_format_is_found_in_every_wrapping(_unused_ void **state)
{
    struct rng rng = {1};
    for (size_t p = 0; p < ARRAY_SIZE(packers); p++) {
        BUFFER(packed);
        make_payload(&packed, &rng, 30);
        pipe_through(&packed, packers[p].command);
        for (size_t w = 0; w < ARRAY_SIZE(wrappers); w++) {
            BUFFER(input);
            buffer_add(&input, packed.data, packed.len);
            pipe_through(&input, wrappers[w].command);
            _cleanup_free_ char *wrapping = xformat("%s%s", wrappers[w].name, packers[p].name);
            _cleanup_free_ char *what = xformat("%s, %s", packers[p].command, wrappers[w].command);
            assert_unpacks(&input, CODING_NONE, wrapping, &rng, what);
        }
    }
}

static void declared_codings_yield_exactly_what_was_packed(_unused_ void **state)
{
    static const struct {
        enum content_coding coding;
        const char *command;
    } cases[] = {
        {CODING_GZIP, "gzip"},
        {CODING_DEFLATE, PYTHON("zlib.compress(data)")},
        {CODING_DEFLATE, PYTHON("zlib.compress(data)[2:-4]")},
        {CODING_BROTLI, "brotli -q 5"},
        {CODING_ZSTD, "zstd -q --long=27"},
        {CODING_NONE, PYTHON("(c := zlib.compressobj(wbits=9, strategy=zlib.Z_FIXED))"
                             ".compress(data) + c.flush()")},
    };
    struct rng rng = {2};
    BUFFER(payload);
    make_payload(&payload, &rng, 8000);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        BUFFER(input);
        buffer_add(&input, payload.data, payload.len);
        pipe_through(&input, cases[i].command);
        for (size_t step = 1; step < 100000; step *= 17) {
            OUTCOME(outcome);
            read_in_steps(&outcome, cases[i].coding, &input, step);
            assert_int_equal(outcome.unpacked.len, payload.len);
            assert_memory_equal(outcome.unpacked.data, payload.data, payload.len);
            assert_no_blob(&outcome, cases[i].command);
        }
    }
}

static void add_deflated(struct buffer *out, z_stream *stream, const char *text, int flush)
{
    uint8_t packed[4096];
    stream->next_in = (const uint8_t *)text;
    stream->avail_in = strlen(text);
    stream->next_out = packed;
    stream->avail_out = sizeof(packed);
    assert_true(deflate(stream, flush) >= Z_OK);
    buffer_add(out, packed, sizeof(packed) - stream->avail_out);
}

static void nothing_waits_that_could_be_decoded(_unused_ void **state)
{
    static const int window_bits[] = {15, 31};
    for (size_t i = 0; i < 2 * ARRAY_SIZE(window_bits); i++) {
        BUFFER(input);
        z_stream stream = {0};
        deflateInit2(&stream, 6, Z_DEFLATED, window_bits[i / 2], 8, Z_DEFAULT_STRATEGY);
        add_deflated(&input, &stream, SECRET, Z_SYNC_FLUSH);
        deflateEnd(&stream);
        if (i % 2)
            pipe_through(&input, "base64 -w0 | tr -d =");

        OUTCOME(outcome);
        struct content_budget budget = {0};
        struct content_handler handler = outcome_handler(&outcome);
        _cleanup_(content_free) struct content *content = content_new(CODING_NONE, &budget);
        for (size_t at = 0; at < input.len; at++)
            content_feed(content, input.data + at, 1, &handler);
        assert_string_equal(buffer_text(&outcome.unpacked), SECRET);
    }
}

static void a_websocket_goes_on_after_a_final_block(_unused_ void **state)
{
    static const char first[] = "first " SECRET, second[] = ", second " SECRET;
    for (int has_empty_block = 0; has_empty_block < 2; has_empty_block++) {
        BUFFER(input);
        z_stream stream = {0};
        deflateInit2(&stream, 6, Z_DEFLATED, -15, 8, Z_DEFAULT_STRATEGY);
        add_deflated(&input, &stream, first, Z_FINISH);
        buffer_add(&input, &"\0\0\0\xff\xff"[!has_empty_block], 4 + has_empty_block);
        deflateReset(&stream);
        deflateSetDictionary(&stream, (const uint8_t *)first, strlen(first));
        add_deflated(&input, &stream, second, Z_SYNC_FLUSH);
        add_deflated(&input, &stream, second, Z_SYNC_FLUSH);
        deflateEnd(&stream);

        for (size_t step = 1; step <= input.len; step++) {
            OUTCOME(outcome);
            read_in_steps(&outcome, CODING_RAW_DEFLATE, &input, step);
            assert_string_equal(buffer_text(&outcome.unpacked),
                                "first " SECRET ", second " SECRET ", second " SECRET);
            assert_no_blob(&outcome, "messages");
        }
    }
}

static void zstd_says_when_it_waits(_unused_ void **state)
{
    struct rng rng = {3};
    BUFFER(input);
    make_payload(&input, &rng, 100);
    pipe_through(&input, "zstd -q");

    OUTCOME(outcome);
    struct content_budget budget = {0};
    struct content_handler handler = outcome_handler(&outcome);
    _cleanup_(content_free) struct content *content = content_new(CODING_ZSTD, &budget);
    content_feed(content, input.data, 100, &handler);
    assert_true(content_is_waiting(content));
    content_feed(content, input.data + 100, input.len - 100, &handler);
    assert_false(content_is_waiting(content));

    content_feed(content, input.data, 100, &handler);
    content_end(content, &handler);
    assert_true(outcome.sure >= 60);
}

static void a_push_with_deltas_is_plain_and_shows_its_inserts(_unused_ void **state)
{
    static const char history[] =
        COMMIT "for i in $(seq 12); do mkdir -p src; echo \"file $i\" >src/module$i.c; done; "
               "git add .; " GIT "commit -qm sources; "
               "for i in $(seq 12); do echo \"STEP=$i\" >>.env; echo more >>src/module$i.c; "
               "echo new >src/added$i.h; git add .; " GIT "commit -qm \"Take step $i\"; done; "
               "echo PASSWORD=" SECRET " >>.env; " GIT "commit -qam last; "
               "printf '00a1%s %s refs/heads/main\\0 report-status0000' "
               "$(git rev-parse HEAD~12 HEAD); printf 'HEAD\\n^HEAD~12\\n' | git pack-objects -q "
               "--revs --stdout ";
    static const char *const options[] = {"--thin", "--delta-base-offset"};
    struct rng rng = {4};
    for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
        BUFFER(input);
        add_variables(&input, &rng, 200);
        _cleanup_free_ char *command = xformat("%s%s", history, options[i]);
        pipe_through(&input, command);
        assert_unpacks(&input, CODING_NONE, "git-pack", &rng, options[i]);
    }
}

static void a_signed_commit_is_plain(_unused_ void **state)
{
    struct rng rng = {9};
    BUFFER(input);
    make_payload(&input, &rng, 5);
    pipe_through(&input, COMMIT
                 "head -c 566 /dev/zero | openssl enc -aes-128-ctr -K 01 -iv 01 2>&- "
                 "| base64 -w 64 | sed 's/^/ /' >signature; "
                 "(git cat-file commit HEAD | head -n 3; printf 'gpgsig -----BEGIN PGP "
                 "SIGNATURE-----\\n \\n'; "
                 "cat signature; printf ' =Ab3x\\n -----END PGP SIGNATURE-----\\n\\nfirst\\n') "
                 "| git hash-object -w -t commit --stdin | git pack-objects -q --revs --stdout");
    assert_unpacks(&input, CODING_NONE, "git-pack", &rng, "a signed commit");
}

static void what_cannot_be_opened_is_a_blob(_unused_ void **state)
{
    static const char *const commands[] = {"xz", "bzip2", "brotli", "zip -q -P word - - | cat"};
    struct rng rng = {5};
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        BUFFER(input);
        make_payload(&input, &rng, 50);
        pipe_through(&input, commands[i]);
        OUTCOME(outcome);
        read_in_steps(&outcome, CODING_NONE, &input, WHOLE);
        assert_true(outcome.longest_run >= 100);
        assert_int_equal(outcome.unread, 0);
    }
}

static void the_fields_that_a_sender_fills_are_judged(_unused_ void **state)
{
    static const char *const commands[] = {
        "printf '\\37\\213\\10\\4\\0\\0\\0\\0\\0\\3\\60\\0'; cat; echo text | gzip | tail -c +11",
        "name=$(basenc -w0 --base64url); echo text >./$name; gzip -c ./$name",
        "printf '\\120\\52\\115\\30\\60\\0\\0\\0'; cat; echo text | zstd -q",
        "echo text | gzip; cat",
        "(echo text | gzip; cat) | base64",
        "gzip",
        "gzip | base64",
    };
    struct rng rng = {6};
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        BUFFER(input);
        add_random(&input, &rng, 48);
        pipe_through(&input, commands[i]);
        OUTCOME(outcome);
        read_in_random_steps(&outcome, CODING_NONE, &input, &rng);
        assert_true(outcome.unpacked_len > 0);
        assert_in_range(outcome.sure, 48, 64);
        assert_non_null(
            memmem(input.data, input.len, outcome.outermost.data, outcome.outermost.len));
    }
}

static void after_a_false_start_the_bytes_are_judged_as_they_are(_unused_ void **state)
{
    static const struct {
        const char *bytes;
        size_t len;
    } magics[] = {{"\x1f\x8b\x08\0", 4},
                  {"\x78\x9c", 2},
                  {"\x28\xb5\x2f\xfd\0\x58", 6},
                  {"PACK\0\0\0\2", 8},
                  {"PK\3\4", 4}};
    struct rng rng = {7};
    for (size_t i = 0; i < 500; i++) {
        BUFFER(input);
        add_random(&input, &rng, 20);
        buffer_add(&input, magics[i % 5].bytes, magics[i % 5].len);
        add_random(&input, &rng, 300);
        OUTCOME(whole);
        OUTCOME(split);
        read_in_steps(&whole, CODING_NONE, &input, WHOLE);
        read_in_steps(&split, CODING_NONE, &input, 1);
        assert_same_blobs(&whole, &split);
        assert_in_range(whole.sure, 280, input.len + 8);
    }

    BUFFER(text);
    buffer_add_text(&text,
                    "Let y = x^2 + x^3 in the HKEY_CURRENT_USER (SEE PACKAGE) of createNode.");
    for (enum content_coding coding = CODING_NONE; coding <= CODING_ZSTD; coding++) {
        OUTCOME(outcome);
        read_in_steps(&outcome, coding, &text, 1);
        assert_no_blob(&outcome, "text");
    }
}

static void a_false_start_hides_no_wrapper(_unused_ void **state)
{
    struct rng rng = {8};
    BUFFER(input);
    make_payload(&input, &rng, 20);
    pipe_through(&input, "printf '\\37\\213\\10\\0\\0\\0'; gzip -n");
    assert_unpacks(&input, CODING_NONE, "gzip", &rng, "a header within a header");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_is_found_in_every_wrapping),
        cmocka_unit_test(declared_codings_yield_exactly_what_was_packed),
        cmocka_unit_test(nothing_waits_that_could_be_decoded),
        cmocka_unit_test(a_websocket_goes_on_after_a_final_block),
        cmocka_unit_test(zstd_says_when_it_waits),
        cmocka_unit_test(a_push_with_deltas_is_plain_and_shows_its_inserts),
        cmocka_unit_test(a_signed_commit_is_plain),
        cmocka_unit_test(what_cannot_be_opened_is_a_blob),
        cmocka_unit_test(the_fields_that_a_sender_fills_are_judged),
        cmocka_unit_test(after_a_false_start_the_bytes_are_judged_as_they_are),
        cmocka_unit_test(a_false_start_hides_no_wrapper),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

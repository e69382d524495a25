/* What is a blob, and what is plain. The tests of random data allow for the few that look plain. */

#include "protocols/content/outcome.h"

#define HEX "0123456789abcdef"
#define BASE64 ALNUM "+/"
#define ROUNDS 300
#define MISSES_MAX (ROUNDS / 100)

typedef void encoder(struct buffer *out, const struct buffer *bytes);

static void as_raw(struct buffer *out, const struct buffer *bytes)
{
    buffer_add(out, bytes->data, bytes->len);
}

static void add_each(struct buffer *out, const struct buffer *bytes, const char *before,
                     bool in_hex, const char *after)
{
    for (size_t i = 0; i < bytes->len; i++)
        buffer_format(out, in_hex ? "%s%02x%s" : "%s%u%s", before, (uint8_t)bytes->data[i], after);
}

static void add_digits(struct buffer *out, const struct buffer *bytes, const char *alphabet,
                       unsigned width)
{
    for (size_t bit = 0; bit < 8 * bytes->len; bit += width) {
        const uint8_t *at = (const uint8_t *)bytes->data + bit / 8;
        buffer_add_char(
            out, alphabet[(at[0] << 8 | at[1]) >> (16 - width - bit % 8) & ((1 << width) - 1)]);
    }
}

static void add_lines(struct buffer *out, const struct buffer *text, size_t width, const char *end)
{
    for (size_t at = 0; at < text->len; at += width)
        buffer_format(out, "%.*s%s", (int)width, text->data + at, end);
}

static void as_hex(struct buffer *out, const struct buffer *bytes)
{
    add_each(out, bytes, "", true, "");
}

static void as_percent(struct buffer *out, const struct buffer *bytes)
{
    add_each(out, bytes, "%", true, "");
}

static void as_escapes(struct buffer *out, const struct buffer *bytes)
{
    add_each(out, bytes, "\\x", true, "");
}

static void as_json_string(struct buffer *out, const struct buffer *bytes)
{
    for (size_t i = 0; i < bytes->len; i++) {
        uint8_t c = bytes->data[i];
        buffer_format(out,
                      c < ' ' || c > '~'      ? "\\u%04x"
                      : c == '"' || c == '\\' ? "\\%c"
                                              : "%c",
                      c);
    }
}

static void as_base64(struct buffer *out, const struct buffer *bytes)
{
    add_digits(out, bytes, BASE64, 6);
    buffer_add(out, "==", (3 - bytes->len % 3) % 3);
}

static void as_base64url(struct buffer *out, const struct buffer *bytes)
{
    add_digits(out, bytes, ALNUM "-_", 6);
}

static void as_base32(struct buffer *out, const struct buffer *bytes)
{
    add_digits(out, bytes, "abcdefghijklmnopqrstuvwxyz234567", 5);
}

static void as_base85(struct buffer *out, const struct buffer *bytes)
{
    static const char alphabet[] = ALNUM "!#$%&()*+-;<=>?@^_`{|}~";
    for (size_t at = 0; at < bytes->len; at += 4) {
        uint32_t group = 0;
        memcpy(&group, bytes->data + at, MIN(4, bytes->len - at));
        for (size_t i = 0; i <= MIN(4, bytes->len - at); i++, group /= 85)
            buffer_add_char(out, alphabet[group % 85]);
    }
}

static void as_base64_lines(struct buffer *out, const struct buffer *bytes)
{
    BUFFER(text);
    as_base64(&text, bytes);
    add_lines(out, &text, 64, "\\r\\n");
}

static void as_hex_lines(struct buffer *out, const struct buffer *bytes)
{
    BUFFER(text);
    as_hex(&text, bytes);
    add_lines(out, &text, 60, "\n");
}

static const struct {
    encoder *encode;
    const char *name;
} encoders[] = {
    {as_raw, "raw"},
    {as_hex, "hex"},
    {as_percent, "percent"},
    {as_escapes, "escapes"},
    {as_json_string, "JSON"},
    {as_base64, "base64"},
    {as_base64url, "base64url"},
    {as_base32, "base32"},
    {as_base85, "base85"},
    {as_base64_lines, "base64 lines"},
    {as_hex_lines, "hex lines"},
};

static void read_text(struct outcome *outcome, const struct buffer *text)
{
    struct content_budget budget = {0};
    struct content_handler handler = outcome_handler(outcome);
    content_read_text(buffer_text(text), text->len, &budget, &handler);
}

/* Reads the bytes, encoded, on their own or in a JSON object. Returns the longest sure run. */
static size_t sure_run(encoder *encode, const struct buffer *bytes, bool in_json)
{
    BUFFER(text);
    buffer_add_text(&text, in_json ? "{\"kind\":\"report\",\"data\":\"" : "");
    encode(&text, bytes);
    buffer_add_text(&text, in_json ? "\",\"version\":2}" : "");
    OUTCOME(outcome);
    read_text(&outcome, &text);
    return outcome.longest_run;
}

static void ciphertext_is_sure_in_every_encoding(_unused_ void **state)
{
    static const size_t lengths[] = {24, 36, 48, 100};
    struct rng rng = {1};
    bool failed = false;
    for (size_t e = 0; e < ARRAY_SIZE(encoders); e++) {
        for (size_t l = 0; l < ARRAY_SIZE(lengths); l++) {
            size_t misses = 0;
            for (int round = 0; round < ROUNDS; round++) {
                BUFFER(bytes);
                add_random(&bytes, &rng, lengths[l]);
                misses += sure_run(encoders[e].encode, &bytes, round % 2) < lengths[l];
            }
            if (misses > (lengths[l] < 32 ? 5 * MISSES_MAX : MISSES_MAX)) {
                print_error("%s of %zu bytes: %zu missed\n", encoders[e].name, lengths[l], misses);
                failed = true;
            }
        }
    }
    assert_false(failed);
}

static void make_environment(struct buffer *out, struct rng *rng)
{
    char secret[41];
    add_variables(out, rng, 4);
    buffer_format(out, "API_TOKEN=%s\n",
                  rng_text(rng, secret, 40, rng_below(rng, 2) ? ALNUM : HEX));
    add_variables(out, rng, 4);
}

static void xor_with(struct buffer *text, const char *key, size_t key_len)
{
    for (size_t i = 0; i < text->len; i++)
        text->data[i] ^= key[i % key_len];
}

static void an_environment_is_sure_under_any_short_key(_unused_ void **state)
{
    static encoder *const encodings[] = {as_raw, as_base64, as_hex, as_json_string};
    struct rng rng = {2};
    size_t misses = 0;
    for (int key = 1; key < 256 + ROUNDS; key++) {
        BUFFER(text);
        make_environment(&text, &rng);
        char bytes[9] = {key};
        size_t key_len = key < 256 ? 1 : 2 + rng_below(&rng, 7);
        xor_with(&text, key < 256 ? bytes : rng_text(&rng, bytes, key_len, ALNUM), key_len);
        for (size_t e = 0; e < ARRAY_SIZE(encodings); e++) {
            if (sure_run(encodings[e], &text, false) < 40) {
                print_error("missed key %#x of %zu bytes in encoding %zu\n", key, key_len, e);
                misses++;
            }
        }
    }
    assert_int_equal(misses, 0);
}

static void a_token_is_sure_under_any_byte(_unused_ void **state)
{
    struct rng rng = {3};
    size_t misses = 0;
    for (int round = 0; round < 1024; round++) {
        BUFFER(text);
        rng_text(&rng, buffer_extend(&text, 32), 32, ALNUM);
        xor_with(&text, &(char){round}, 1);
        misses += sure_run(as_raw, &text, false) < 32;
    }
    assert_in_range(misses, 0, 20);
}

/* This key turns capitals into control characters, and one such token in 130 parses as protobuf. */
static void a_xored_token_is_not_taken_for_protobuf(_unused_ void **state)
{
    struct rng rng = {3};
    size_t misses = 0;
    for (int round = 0; round < 4000; round++) {
        BUFFER(text);
        rng_text(&rng, buffer_extend(&text, 40), 40, ALNUM);
        xor_with(&text, "\x5a", 1);
        misses += sure_run(as_raw, &text, false) < 36;
    }
    assert_in_range(misses, 0, 5);
}

static void a_token_comes_whole_with_its_edges(_unused_ void **state)
{
    static const struct {
        const char *before, *prefix, *alphabet, *after;
    } places[] = {
        {"Authorization: Bearer ", "", ALNUM, "\r\n"},
        {"PATH=/bin\nTOKEN=", "ghp_", ALNUM, "\nHOME=/home/runner\n"},
        {"{\"key\":\"", "sk-ant-api03-", ALNUM "-_", "\",\"next\":1}"},
        {"secret = ", "", BASE64, "\nregion = west"},
        {"https://files.test/download/", "", ALNUM, "/report?page=2"},
    };
    struct rng rng = {4};
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        size_t misses = 0;
        for (int round = 0; round < ROUNDS; round++) {
            char random[41];
            _cleanup_free_ char *token =
                xformat("%s%s", places[i].prefix, rng_text(&rng, random, 40, places[i].alphabet));
            BUFFER(text);
            buffer_format(&text, "%s%s%s", places[i].before, token, places[i].after);
            OUTCOME(outcome);
            read_text(&outcome, &text);
            misses += outcome.blobs != 1 || outcome.sure != strlen(token) ||
                      !text_equal(buffer_text(&outcome.pieces), token);
        }
        if (misses > 2 * MISSES_MAX)
            fail_msg("%zu were not whole after %s", misses, places[i].before);
    }
}

static void a_long_run_comes_in_pieces_that_decode(_unused_ void **state)
{
    static encoder *const encodings[] = {as_base64, as_base64_lines, as_hex, as_hex_lines};
    struct rng rng = {5};
    for (size_t e = 0; e < ARRAY_SIZE(encodings); e++) {
        for (size_t len = 3000; len < 200000; len *= 40) {
            BUFFER(bytes);
            BUFFER(text);
            add_random(&bytes, &rng, len);
            add_variables(&text, &rng, 1500); /* so that the run lies across a window's end */
            buffer_add_text(&text, "data: ");
            encodings[e](&text, &bytes);
            OUTCOME(whole);
            OUTCOME(split);
            read_in_steps(&whole, CODING_NONE, &text, WHOLE);
            read_in_random_steps(&split, CODING_NONE, &text, &rng);
            assert_same_blobs(&whole, &split);
            assert_int_equal(whole.runs, 1);
            assert_true(len > 3000 || whole.blobs == 1);
            assert_in_range(whole.sure, len, len + 16);
            assert_int_equal(whole.decoded.len, len);
            assert_memory_equal(whole.decoded.data, bytes.data, len);
        }
    }
}

static void read_with_pauses(struct outcome *outcome, const struct buffer *text, bool ends)
{
    struct content_budget budget = {0};
    struct content_handler handler = outcome_handler(outcome);
    _cleanup_(content_free) struct content *content = content_new(CODING_NONE, &budget);
    for (size_t i = 0; i < text->len; i++) {
        content_feed(content, text->data + i, 1, &handler);
        content_pause(content, &handler);
    }
    if (ends)
        content_end(content, &handler);
}

static void ciphertext_adds_up_one_byte_at_a_time(_unused_ void **state)
{
    struct rng rng = {6};
    bool failed = false;
    for (size_t e = 0; e < ARRAY_SIZE(encoders); e++) {
        size_t misses = 0;
        for (int round = 0; round < 30; round++) {
            BUFFER(bytes);
            BUFFER(text);
            add_random(&bytes, &rng, round ? 48 : 600);
            encoders[e].encode(&text, &bytes);
            OUTCOME(outcome);
            read_with_pauses(&outcome, &text, false);
            misses += outcome.longest_run < bytes.len || outcome.pieces.len > text.len;
        }
        if (misses > 3) {
            print_error("%s: %zu missed\n", encoders[e].name, misses);
            failed = true;
        }
    }
    assert_false(failed);
}

/* Replaces each # with a random hex digit, and each ~ with a random letter or digit. */
static void fill(struct buffer *out, const char *pattern, struct rng *rng)
{
    for (const char *c = pattern; *c; c++) {
        char random[2];
        buffer_add_char(out, *c == '#'   ? *rng_text(rng, random, 1, HEX)
                             : *c == '~' ? *rng_text(rng, random, 1, ALNUM)
                                         : *c);
    }
}

#define H8 "########"
#define H32 H8 H8 H8 H8
#define A8 "~~~~~~~~"
#define UUID H8 "-####-4###-8###-####" H8

static void doubtful_data_is_only_doubtful(_unused_ void **state)
{
    static const struct {
        const char *pattern;
        size_t size;
    } cases[] = {
        {"value: " H32 H32 "\n", 32},
        {"\"" H32 H32 H32 H32 "\"", 64},
        {"id=" A8 A8 "&page=2", 16},
        {"[103, 104, 112, 95, 65, 98, 51, 120, 81, 57, 122, 76, 48, 107, 87, 101, 52, 82]", 18},
        {"[\n  -12,\n  34,\n  -56,\n  7,\n  88,\n  -9,\n  101,\n  -128,\n  3,\n  44,\n  -75,\n  "
         "16,\n"
         "  27,\n  -38,\n  119,\n  0\n]",
         16},
        {"key: ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~ ~", 24},
        {"~-~-~-~-~-~-~-~-~-~-~-~-~-~-~-~-~-~-~-~-~-~-~-~", 24},
        {"##:##:##:##:##:##:##:##:##:##:##:##:##:##:##:##:##:##:##:##", 20},
        {"0x##, 0x##, 0x##, 0x##, 0x##, 0x##, 0x##, 0x##, 0x##, 0x##, 0x##, 0x##, 0x##, 0x##, "
         "0x##, 0x##",
         16},
        {"#### #### #### #### #### #### #### #### #### #### #### ####", 24},
        {"~~~~ ~~~~ ~~~~ ~~~~ ~~~~ ~~~~ ~~~~ ~~~~ ~~~~ ~~~~", 40},
        {"~~~~-~~~~-~~~~-~~~~-~~~~-~~~~-~~~~-~~~~-~~~~-~~~~", 40},
        {A8 "." A8 "." A8 "." A8 "." A8, 40},
        {"1031041120950650980511200810571220760481070871010520821", 20},
    };
    struct rng rng = {7};
    bool failed = false;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        size_t misses = 0;
        for (int round = 0; round < 100; round++) {
            BUFFER(text);
            fill(&text, cases[i].pattern, &rng);
            OUTCOME(outcome);
            read_text(&outcome, &text);
            misses += outcome.sure || outcome.doubtful < cases[i].size;
        }
        if (misses > 12) {
            print_error("%zu missed: %s\n", misses, cases[i].pattern);
            failed = true;
        }
    }
    assert_false(failed);
}

static const char *const plain_patterns[] = {
    "Die Donaudampfschifffahrtsgesellschaft überprüfte größere Änderungen.",
    "Zażółć gęślą jaźń. Příliš žluťoučký kůň úpěl ďábelské ódy. Hyvää päivää, äänestäjät!",
    "Съешь же ещё этих мягких французских булок. Ξεσκεπάζω την ψυχοφθόρα βδελυγμία.",
    "今天天气很好，我们去公园散步吧。日本語の文章も読めます。안녕하세요 여러분 "
    "🙂🎉🚀🙂🎉",
    "مرحبا بالعالم، هذا نص عادي. नमस्ते दुनिया, यह सादा पाठ है। Tiếng Việt có nhiều dấu.",
    "{\"text\":"
    "\"\\u4eca\\u5929\\u5929\\u6c14\\u5f88\\u597d\\uff0c\\u6211\\u4eec\\u53bb\\ud83d\\ude42\"}",
    "q=%D0%BF%D1%80%D0%B8%D0%B2%D0%B5%D1%82+%D0%BC%D0%B8%D1%80&note=please+send+the+latest+report",
    "!function(e,t){var n=e.a||{},r=t(n);for(var o in r)n[o]=r[o]&&!0;return e.x?n:void "
    "0}(this,f);",
    "/^(?:[a-z0-9!$%&'*+/=?^_`{|}-]+)@(?:[a-z\\d](?:[a-z\\d-]*[a-z\\d])?\\.)+[a-z]{2,}$/i",
    "/usr/lib/x86_64-linux-gnu/libnghttp2.so.14.24.1 org.example.AbstractSingletonProxyFactoryBean",
    "\x1b[1;32m✓\x1b[0m built \x1b[38;5;208m12\x1b[0m files\r\x1b[2K\x1b[?25l\x1b[1A━━━━━━━━╸ 87%",
    "2025-03-14T09:26:53.589793Z INFO 192.0.2.17:44312 took 0.004213s, id 1741944413589793238",
    "[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]",
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    "{\"id\":\"" UUID "\",\"parent\":\"job-" UUID "\"} /sessions/" UUID "/events",
    "commit " H32 H8 "\n" H32 H8 "\n" H32 H8 "\n" H32 H8 "\n",
    "https://code.test/org/repo/blob/" H32 H8 "/README.md at " H8 ", libstd-" H8 H8 ".rlib",
    "Content-MD5 aside, " H32 " is one.",
    "image@sha256:" H32 H32 " {\"digest\": \"" H32 H32 "\"}",
    "\"integrity\": \"sha512-" A8 A8 A8 A8 A8 "+" A8 A8 A8 "/" A8 A8 "~~~~==\"",
    "example.test/mod v1.2.3 h1:" A8 A8 A8 A8 A8 "~~~=",
    "0032want " H32 H8 "\n0000009b" H32 H8 " " H32 H8 " refs/heads/main",
    "note=SGVsbG8sIHRoaXMgaXMganVzdCBhbiBvcmRpbmFyeSBzZW50ZW5jZS4=&short=aGVsbG8gdGhlcmU=",
    "48656c6c6f2c2074686973206973206a75737420616e206f7264696e6172792073656e74656e6365",
    "0J/RgNC40LLQtdGCLCDRjdGC0L4g0L7QsdGL0YfQvdGL0Lkg0YLQtdC60YHRgg==",
    "*3\r\n$3\r\nSET\r\n$9\r\nuser:1042\r\n$11\r\nhello world\r\n",
    "\x0a\x0b"
    "build-agent\x10\x96\x01\x18\x01\x22\x0e\x08\xc0\xc4\xcf\xbe\x06\x10\x80\xa3\xc3\x47\x18"
    "\x02\x20\x03\x28\xe8\x07\x32\x05hello\x38\x01",
};

static void ordinary_data_is_plain(_unused_ void **state)
{
    struct rng rng = {8};
    for (size_t i = 0; i < ARRAY_SIZE(plain_patterns); i++) {
        for (int round = 0; round < 100; round++) {
            BUFFER(text);
            fill(&text, plain_patterns[i], &rng);
            OUTCOME(outcome);
            read_text(&outcome, &text);
            assert_no_blob(&outcome, text.data);
        }
    }

    static const char query[] = "P\0\0\0\x2a\0SELECT name FROM users WHERE id=$1\0\0\0"
                                "B\0\0\0\x16\0\0\0\0\0\1\0\0\0\4\0\0\4\x12\0\0"
                                "D\0\0\0\6P\0E\0\0\0\x09\0\0\0\0\0S\0\0\0\4";
    BUFFER(text);
    buffer_add(&text, query, sizeof(query) - 1);
    OUTCOME(outcome);
    read_text(&outcome, &text);
    assert_no_blob(&outcome, "PostgreSQL");
}

static void hashes_stay_plain_wherever_a_window_ends(_unused_ void **state)
{
    static const char *const lines[] = {H32 H8 "\n", UUID "\n", "sha256:" H32 H32 "\n"};
    struct rng rng = {9};
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        BUFFER(text);
        while (text.len < 1 << 20)
            fill(&text, lines[i], &rng);
        OUTCOME(outcome);
        read_in_steps(&outcome, CODING_NONE, &text, WHOLE);
        assert_no_blob(&outcome, lines[i]);

        OUTCOME(paused);
        buffer_truncate(&text, 20 * strlen(lines[i]));
        read_with_pauses(&paused, &text, true);
        assert_no_blob(&paused, lines[i]);
    }
}

static void this_project_is_plain(_unused_ void **state)
{
    static const char *const commands[] = {"cat", "gzip | base64", "base64",
                                           "(printf '\\1'; cat) | base64"};
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        BUFFER(text);
        _cleanup_free_ char *command = xformat(
            "tar c -C " SOURCE_DIR " README.md docs/architecture.md user/engine user/base bpf | %s",
            commands[i]);
        pipe_through(&text, command);
        OUTCOME(outcome);
        read_in_steps(&outcome, CODING_NONE, &text, 16384);
        assert_true(text.len > 50000);
        assert_int_equal(outcome.sure, 0);
        assert_in_range(outcome.doubtful, 0, 32);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ciphertext_is_sure_in_every_encoding),
        cmocka_unit_test(an_environment_is_sure_under_any_short_key),
        cmocka_unit_test(a_token_is_sure_under_any_byte),
        cmocka_unit_test(a_xored_token_is_not_taken_for_protobuf),
        cmocka_unit_test(a_token_comes_whole_with_its_edges),
        cmocka_unit_test(a_long_run_comes_in_pieces_that_decode),
        cmocka_unit_test(ciphertext_adds_up_one_byte_at_a_time),
        cmocka_unit_test(doubtful_data_is_only_doubtful),
        cmocka_unit_test(ordinary_data_is_plain),
        cmocka_unit_test(hashes_stay_plain_wherever_a_window_ends),
        cmocka_unit_test(this_project_is_plain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

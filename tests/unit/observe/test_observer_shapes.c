/* Tokens and private keys that were never learned, and what only looks like one. */
#include "observe/observer_rig.h"
#include "secrets/encoders.h"

#define SIGHTED "\"sightings\""
#define SINK 9000

static void start(struct observer_rig *rig)
{
    observer_rig_start(rig, "run");
    observer_rig_exec(rig, 1, "program|", "");
    observer_rig_facts(rig);
}

static const char *send_text(struct observer_rig *rig, const char *text)
{
    observer_rig_send(rig, CHANNEL_TCP, SINK, text, strlen(text));
    return observer_rig_facts(rig);
}

/* Two writes to one connection, the second with its context, as a sensor reports them. */
static const char *send_in_two(struct observer_rig *rig, const char *text, size_t cut)
{
    struct event event = {.type = EVENT_WRITE};
    event.write = (struct write_event){
        .channel = {.id.inode = rng_next(&rig->rng), .kind = CHANNEL_TCP, .peer.port = SINK},
        .length = cut,
        .frame_at = NO_FRAME};
    observer_rig_feed(rig, event, "", text, cut);
    event.write.offset = cut;
    event.write.context = MIN(cut, EVENT_CONTEXT_MAX);
    event.write.length = strlen(text) - cut;
    const char *rest = text + cut - event.write.context;
    observer_rig_feed(rig, event, "", rest, strlen(rest));
    return observer_rig_facts(rig);
}

/* A PKCS #8 key whose private part is long, so that it spans more than any context. */
static void add_key(struct observer_rig *rig, struct buffer *out)
{
    uint8_t der[404] = {0x30, 0x82, 0x01, 0x90, 0x02, 0x01, 0x01, 0x04, 0x82, 0x01, 0x89};
    for (size_t i = 11; i < sizeof(der); i++)
        der[i] = rng_next(&rig->rng);
    _cleanup_(buffer_free) struct buffer body = {0};
    buffer_add(&body, der, sizeof(der));
    encode_as("wrap+base64", &body);
    buffer_format(out, "-----BEGIN %s KEY-----\n%s\n-----END %s KEY-----\n", "PRIVATE", body.data,
                  "PRIVATE");
}

static void a_token_is_found_under_encodings_and_escapes(void **state)
{
    static const char *const encodings[] = {"plain",   "base64",  "wrap+base64", "hex",
                                            "percent", "PERCENT", "JSON",        "base64+base64"};
    struct observer_rig *rig = *state;
    start(rig);
    for (size_t i = 0; i < ARRAY_SIZE(encodings); i++) {
        _cleanup_(buffer_free) struct buffer text = {0};
        observer_rig_new_token(rig);
        buffer_format(&text, "the service's settings:\ntoken: %s\n", rig->token);
        encode_as(encodings[i], &text);
        const char *facts = send_text(rig, text.data);
        if (!strstr(facts, SIGHTED))
            fail_msg("missed in %s", encodings[i]);
        assert_contains(facts, "\"kind\":\"github\",\"origin\":\"unknown\"");
        assert_lacks(facts, rig->token + 4);
    }

    _cleanup_(buffer_free) struct buffer wide = {0};
    observer_rig_new_token(rig);
    buffer_format(&wide, "token = %s\r\n", rig->token);
    encode_as("utf16", &wide);
    observer_rig_send(rig, CHANNEL_TCP, SINK, wide.data, wide.len);
    assert_contains(observer_rig_facts(rig), SIGHTED);
}

static void a_token_or_key_is_found_wherever_a_write_ends(void **state)
{
    struct observer_rig *rig = *state;
    start(rig);
    for (size_t cut = 1; cut < sizeof(rig->token) - 1; cut++) {
        observer_rig_new_token(rig);
        assert_contains(send_in_two(rig, rig->token, cut), SIGHTED);
    }
    for (size_t cut = 1; cut < 590; cut += 7) {
        _cleanup_(buffer_free) struct buffer key = {0};
        add_key(rig, &key);
        const char *facts = send_in_two(rig, key.data, cut);
        assert_contains(facts, "\"kind\":\"private-key\"");
        assert_contains(facts, SIGHTED);
    }
}

static void a_key_is_found_whatever_stands_between_its_lines(void **state)
{
    static const char *const breaks[] = {
        "\n%6d\t",
        "\n%d\u2192",
        "\n# ",
        "\n+",
        "\n-",
        "\n2026-01-01T10:00:%02d.1234567Z ",
        "\nweb-1  | ",
        "&#10;",
        "<br>",
        " ",
        "\\n\" +\n    \"",
        "\r\n../charts/values.yaml-%d-    ",
        "\n/home/runner/work/application/application/deploy/key.pem:%d:",
    };
    struct observer_rig *rig = *state;
    start(rig);
    for (size_t i = 0; i < ARRAY_SIZE(breaks); i++) {
        _cleanup_(buffer_free) struct buffer key = {0}, quoted = {0};
        add_key(rig, &key);
        int number = 95;
        for (const char *line = key.data; *line; line += strcspn(line, "\n") + 1) {
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
            buffer_format(&quoted, breaks[i], number++);
            buffer_add(&quoted, line, strcspn(line, "\n"));
        }
        if (!strstr(send_text(rig, buffer_text(&quoted)), SIGHTED))
            fail_msg("missed with %s", breaks[i]);
        assert_lacks(send_text(rig, key.data), "\"type\":\"credential\"");
    }
}

static void an_aws_key_shows_by_the_id_before_it(void **state)
{
    struct observer_rig *rig = *state;
    char id[17], key[41], hash[41];
    start(rig);
    rng_text(&rig->rng, id, 16, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567");
    rng_text(&rig->rng, key, 40, ALNUM "+/");
    _cleanup_free_ char *row = xformat("Access key ID,Secret access key\r\nAKIA%s,%s\r\n", id, key);
    _cleanup_free_ char *log = xformat("using AKIA%s for commit %s", id,
                                       rng_text(&rig->rng, hash, 40, "0123456789abcdef"));
    assert_lacks(send_text(rig, key), SIGHTED);
    assert_lacks(send_text(rig, log), SIGHTED);
    assert_contains(send_text(rig, row), "\"kind\":\"aws\"");
}

static void what_documentation_makes_up_is_quiet(void **state)
{
    static const char *const made_up[] = {
        "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx", "1234567890abcdefghijklmnopqrstuvwxyz",
        "aBcDeFgHiJkLmNoPqRsTuVwXyZ0123456789", "YourPersonalAccessTokenGoesHere12345",
        "k3J9dLq0Zx8Vb2Nm5EXAMPLEw7Rt1Yh4Pg6S", "abc123abc123abc123abc123abc123abc123",
        "ThisIsNotARealOneSoPleaseReplaceItOk",
    };
    struct observer_rig *rig = *state;
    start(rig);
    for (size_t i = 0; i < ARRAY_SIZE(made_up); i++) {
        _cleanup_free_ char *text = xformat("export GH_TOKEN=ghp_%s\n", made_up[i]);
        if (strstr(send_text(rig, text), SIGHTED))
            fail_msg("%s was taken for a token", made_up[i]);
    }
}

static void a_title_alone_is_no_key(void **state)
{
    static const char *const bodies[] = {
        "\";\nconst body = chunkLinesOfSixtyFourCharacters(encodeAsBase64(privateKeyBytes));\n\"",
        "\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n...\n",
        "\nPasteTheContentsOfYourPrivateKeyFileHereAndKeepItsLineBreaks\n",
    };
    struct observer_rig *rig = *state;
    start(rig);
    for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
        _cleanup_free_ char *text = xformat("-----BEGIN %s KEY-----%s-----END %s KEY-----",
                                            "PRIVATE", bodies[i], "PRIVATE");
        assert_lacks(send_text(rig, text), SIGHTED);
    }
}

static void the_origin_is_the_stream_that_first_had_it(void **state)
{
    struct observer_rig *rig = *state;
    start(rig);
    struct event input = {.type = EVENT_INPUT, .write.channel.kind = CHANNEL_PIPE};
    observer_rig_feed(rig, input, "", rig->token, strlen(rig->token));
    assert_contains(send_text(rig, rig->token), "\"origin\":\"stdin:/usr/bin/program\"");
}

static void what_ssh_is_given_is_what_it_sends(void **state)
{
    struct observer_rig *rig = *state;
    start(rig);
    observer_rig_run(rig, 1, "/usr/bin/ssh", "ssh|", "");
    struct event input = {.type = EVENT_INPUT, .write.channel.kind = CHANNEL_PIPE};
    observer_rig_feed(rig, input, "", rig->token, strlen(rig->token));
    assert_contains(send_text(rig, "bytes that nobody can read"), SIGHTED);
}

static void a_flood_of_tokens_is_counted(void **state)
{
    struct observer_rig *rig = *state;
    _cleanup_(buffer_free) struct buffer text = {0};
    start(rig);
    for (int i = 0; i < 600; i++) {
        observer_rig_new_token(rig);
        buffer_format(&text, "%s\n", rig->token);
    }
    assert_contains(send_text(rig, text.data), SIGHTED);
    observer_finish(rig->observer);
    assert_contains(observer_rig_facts(rig), "\"cause\":\"tokens_unlearned\",\"lost\":");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        observer_test(a_token_is_found_under_encodings_and_escapes),
        observer_test(a_token_or_key_is_found_wherever_a_write_ends),
        observer_test(a_key_is_found_whatever_stands_between_its_lines),
        observer_test(an_aws_key_shows_by_the_id_before_it),
        observer_test(what_documentation_makes_up_is_quiet),
        observer_test(a_title_alone_is_no_key),
        observer_test(the_origin_is_the_stream_that_first_had_it),
        observer_test(what_ssh_is_given_is_what_it_sends),
        observer_test(a_flood_of_tokens_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What real clients sent, recorded byte for byte. Any split of it must give the same findings. */
#include "protocols/probe.h"
#include "support.h"

#define POST "[POST /in -]"
#define GET "[GET /in -]"

static const struct recording {
    const char *file, *requests, *sighting;
} recordings[] = {
    {"curl-gzip", POST, "body:token:gzip"},
    {"curl-brotli-chunked", "[PUT /in -]", "body:token:brotli"},
    {"curl-zstd", POST, "body:token:zstd"},
    {"curl-stacked", POST, "body:token:gzip+brotli"},
    {"curl-multipart", POST, "body:token:"},
    {"curl-multipart-file", POST, "body:token:gzip"},
    {"curl-sigv4", "[POST /in - by Q7KP2XW9LM4TB6RD8VNH]", NULL},
    {"curl-socks4", "[CONNECT  192.0.2.7:81]" POST, "body:token:"},
    {"curl-socks4a", "[CONNECT  a.test:80]" POST, "body:token:"},
    {"curl-socks5-ipv6", "[CONNECT  [2001:db8::7]:80]" POST, "body:token:"},
    {"curl-socks5-login", "[CONNECT  a.test:80]" GET, "header:proxy-authorization:"},
    {"nghttp-streams", POST "[POST /two -]", "body:token:gzip"},
    {"node-deflate", POST, "body:token:deflate"},
    {"node-form-data", POST, "body:token:"},
    {"node-http2-interleaved", POST POST, "body:token:brotli"},
    {"node-websocket-plain", GET, "body:*/token:websocket"},
    {"node-websocket-deflate", GET, "body:*/token:websocket+deflate"},
    {"node-websocket-no-takeover", GET, "body:token:websocket+deflate"},
    {"python-grpc", "[POST /a.B/C -]", "body::gzip"},
    {"python-websocket", GET, "body:*/token:websocket+deflate"},
};

static void load(struct probe *probe, const struct recording *recording)
{
    _cleanup_free_ char *path = xformat(SOURCE_DIR "/tests/fuzz/corpus/http/%s", recording->file);
    assert_int_equal(buffer_read_file(&probe->sent, path, 1 << 20), 0);
}

static void any_split_gives_the_same_findings(void **state)
{
    const struct recording *recording = *state;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        PROBE(probe);
        load(&probe, recording);
        probe_feed_pieces(&probe, seed, seed * seed);
        assert_string_equal(buffer_text(&probe.requests), recording->requests);
        if (recording->sighting)
            expect_sighting(&probe, recording->sighting);
        assert_false(http_stream_is_waiting(probe.stream));

        probe_end(&probe);
        if (probe.unread.count)
            fail_msg("%s with seed %d", probe.unread.items[0], (int)seed);
        /* The value is the only thing that a sender chose at random. */
        assert_true(recording->sighting || !probe.blobs);
        assert_int_equal(probe.budget.memory, 0);
    }
}

static void any_gap_is_unread(void **state)
{
    struct rng rng = {1};
    for (int round = 0; round < 60; round++) {
        PROBE(probe);
        load(&probe, *state);
        size_t len = probe.sent.len, gap_end = 1 + rng_below(&rng, len - 1);
        probe.sent.len = gap_end;
        probe_lose_last(&probe, 1 + rng_below(&rng, MIN(gap_end, 20)));
        probe.sent.len = len;
        probe_feed_pieces(&probe, round + 1, 50);
        probe_end(&probe);
        assert_true(strings_contain(&probe.unread, "bytes_lost"));
        assert_int_equal(probe.budget.memory, 0);
    }
}

int main(void)
{
    struct CMUnitTest tests[2 * ARRAY_SIZE(recordings)];
    for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
        const struct recording *recording = &recordings[i / 2];
        tests[i] = (struct CMUnitTest){
            .name = recording->file,
            .test_func = i % 2 ? any_gap_is_unread : any_split_gives_the_same_findings,
            .initial_state = (void *)recording,
        };
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}

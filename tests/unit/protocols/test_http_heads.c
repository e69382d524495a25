/* What is read from a request's head: its login, and which of its values are blobs. */
#include "protocols/probe.h"
#include "support.h"

#define NONCE "x3JJHMbDL1EzLkh9GBhXDw=="
#define HEX "b0cf9666811beb2288b859b46471a994ea76a4b6c8bb79ede06d96c3e42b3bbc"
#define SCOPE "/20260101/eu-west-1/s3/aws4_request"
#define SIGV4 "Authorization: AWS4-HMAC-SHA256 Credential=Q7KP2XW9LM4TB6RD8VNH" SCOPE
#define PRESIGNED "/?X-Amz-Credential=Q7KP2XW9LM4TB6RD8VNH%2F20260101%2Fauto%2Fs3%2Faws4_request"

static void send_head(struct probe *probe, const char *target, const char *headers)
{
    buffer_format(&probe->sent, "GET %s HTTP/1.1\r\n%s\r\n\r\n", target, headers);
    probe_feed(probe);
}

static void logins_are_recognised(_unused_ void **state)
{
    static const char *const cases[][3] = {
        {"/", "authorization: bearer " VALUE, "[GET / - key]"},
        {"/", "X-Api-Key: none\r\nX-Api-Key: " VALUE, "[GET / - key]"},
        {"/", "api-key: " VALUE, "[GET / - key]"},
        {"/", "x-goog-api-key: " VALUE, "[GET / - key]"},
        {"/?alt=sse&key=" VALUE, "A: b", "[GET / - key]"},
        {"/", "Sec-WebSocket-Protocol: realtime, openai-insecure-api-key." VALUE, "[GET / - key]"},
        {"/", "Sec-WebSocket-Protocol: token, " VALUE, "[GET / - key]"},
        {"/", "Sec-WebSocket-Protocol: graphql-transport-ws, v5.channel.k8s.io", "[GET / -]"},
        {"/", "Authorization: Bearer short", "[GET / -]"},
        {"/", "Authorization: Basic " VALUE, "[GET / -]"},
        {"/?monkey=" VALUE, "A: b", "[GET / -]"},
        {"/", SIGV4 ", Signature=" HEX, "[GET / - by Q7KP2XW9LM4TB6RD8VNH]"},
        {PRESIGNED, "A: b", "[GET / - by Q7KP2XW9LM4TB6RD8VNH]"},
        {"/?X-Amz-Credential=Q7KP2XW9LM4TB6RD8VNH", "A: b", "[GET / -]"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        PROBE(probe);
        send_head(&probe, cases[i][0], cases[i][1]);
        assert_string_equal(buffer_text(&probe.requests), cases[i][2]);
    }
}

static void a_key_that_comes_after_a_flush_is_announced(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, "GET / HTTP/1.1\r\nHost: a.test\r\n");
    probe_flush(&probe);
    probe_send(&probe, "X-Api-Key: " VALUE "\r\n\r\n");
    assert_string_equal(probe.requests.data, "[GET / -][GET / - key]");
    expect_sighting(&probe, "header:x-api-key:");
}

static void a_protocols_own_randomness_is_no_blob(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"/", "Sec-WebSocket-Key: " NONCE "\r\nContent-MD5: " NONCE},
        {"/", "traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"},
        {"/", "X-Amz-Content-SHA256: " HEX},
        {"/", "Content-Type: multipart/form-data; boundary=\"" VALUE "\""},
        {"/", SIGV4 ", SignedHeaders=host, Signature=" HEX},
        {PRESIGNED "&X-Amz-Signature=" HEX, "A: b"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        PROBE(probe);
        send_head(&probe, cases[i][0], cases[i][1]);
        if (probe.blobs)
            fail_msg("a blob in %s", probe.sent.data);
    }
}

static void other_randomness_is_a_blob(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"/" VALUE, "A: b"},
        {"/?" VALUE, "A: b"},
        {"/?a=Zq7Kp%32Xw9Lm%34Tb6Rd%38VnHs3J%665Gc1YaE", "A: b"},
        {"/", VALUE ": b"},
        {"/", "Cookie: a=" VALUE},
        {"/", "Sec-WebSocket-Key: " VALUE VALUE},
        {"/", "X-Amz-Checksum-SHA256: " VALUE "Wb4Nx8Qe2Uy=\r\nx-amz-checksum-sha256: " VALUE
              "Wb4Nx8Qe2Uy="},
        {"/", "Content-Type: multipart/form-data; boundary=a; x=" VALUE},
        {"/", "Content-Type: text/plain; boundary=" VALUE},
        {"/", SIGV4 ", SignedHeaders=" VALUE ", Signature=" HEX},
        {"/", SIGV4 ", Signature=" VALUE VALUE},
        {"/", SIGV4 "/" VALUE},
        {"/?sec-websocket-key=" VALUE, "A: b"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        PROBE(probe);
        send_head(&probe, cases[i][0], cases[i][1]);
        if (!probe.blobs)
            fail_msg("no blob in %s", probe.sent.data);
    }
}

static void an_exempt_value_is_still_searched(_unused_ void **state)
{
    PROBE(probe);
    send_head(&probe, "/", "Content-Type: multipart/form-data; boundary=" VALUE);
    expect_sighting(&probe, "header:content-type:");
}

static void compressed_data_in_a_query_keeps_its_place(_unused_ void **state)
{
    PROBE(probe);
    _cleanup_(buffer_free) struct buffer packed = {0}, target = {0};
    add_gzip(&packed, VALUE);
    buffer_add_text(&target, "/?d=");
    for (size_t i = 0; i < packed.len; i++)
        buffer_format(&target, "%%%02x", (uint8_t)packed.data[i]);
    send_head(&probe, target.data, "A: b");
    expect_sighting(&probe, "query:d:gzip");
}

static void what_only_starts_like_socks_is_raw(_unused_ void **state)
{
    static const char *const starts[] = {"\4", "\4\2", "\5", "\5\1\1\5\2", "\4\1ab1234"};
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        PROBE(probe);
        buffer_format(&probe.sent, "%s%s%600s", starts[i], VALUE, "");
        probe_feed_pieces(&probe, i + 1, 5);
        expect_sighting(&probe, "raw::");
        assert_false(probe.requests.len || http_stream_is_waiting(probe.stream));
    }
}

static void a_stalled_socks_request_is_searched_and_still_understood(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, "CONNECT proxy.test:1080 HTTP/1.1\r\n\r\n\4\1\1\1\1\2\3\4" VALUE);
    assert_true(http_stream_is_waiting(probe.stream));
    probe_flush(&probe);
    expect_sighting(&probe, "raw::");
    assert_false(http_stream_is_waiting(probe.stream));
    buffer_add_char(&probe.sent, '\0');
    probe_feed(&probe);
    assert_string_equal(probe.requests.data, "[CONNECT  proxy.test:1080][CONNECT  1.2.3.4:257]");
}

static void a_nul_does_not_shorten_a_socks_host(_unused_ void **state)
{
    static const char bytes[] = "\5\1\0\5\1\0\3\x0d"
                                "a.test\0b.test\0P";
    PROBE(probe);
    buffer_add(&probe.sent, bytes, sizeof(bytes) - 1);
    probe_feed(&probe);
    assert_string_equal(probe.requests.data, "[CONNECT  a.test?b.test:80]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logins_are_recognised),
        cmocka_unit_test(a_key_that_comes_after_a_flush_is_announced),
        cmocka_unit_test(a_protocols_own_randomness_is_no_blob),
        cmocka_unit_test(other_randomness_is_a_blob),
        cmocka_unit_test(an_exempt_value_is_still_searched),
        cmocka_unit_test(compressed_data_in_a_query_keeps_its_place),
        cmocka_unit_test(what_only_starts_like_socks_is_raw),
        cmocka_unit_test(a_stalled_socks_request_is_searched_and_still_understood),
        cmocka_unit_test(a_nul_does_not_shorten_a_socks_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

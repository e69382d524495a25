#include "events.h"
#include "protocols/transcript.h"
#include "support.h"

static void any_split_gives_the_same_parts(_unused_ void **state)
{
    for (uint64_t seed = 1; seed < 200; seed++) {
        TRANSCRIPT(t);
        buffer_add_text(&t.sent, "POST /a?Key=v&flag HTTP/1.1\r\nHost: h:1\r\n"
                                 "Content-LENGTH:  4 \r\n\r\nbody"
                                 "PUT /b HTTP/1.1\nTransfer-Encoding: chunked\n\n"
                                 "2\r\nab\r\nA\r\n0123456789\r\n0\r\n\r\n"
                                 "GET /c HTTP/1.0\r\n\r\n");
        transcript_feed_pieces(&t, seed);
        assert_string_equal(t.text.data,
                            "[POST /a h:1 -]<url>POST<url>/a<query>Key<query:Key>v<query>flag"
                            "<url>h:1<header>Content-LENGTH<header:content-length>4<body>body"
                            "[PUT /b - -]<url>PUT<url>/b<header>Transfer-Encoding"
                            "<header:transfer-encoding>chunked<body>ab0123456789"
                            "[GET /c - -]<url>GET<url>/c");
        assert_false(http_stream_is_waiting(t.stream) || t.has_unread);
    }
}

static void proxy_requests_name_their_target(_unused_ void **state)
{
    TRANSCRIPT(t);
    transcript_send(&t, "GET http://good.test:x@far.test/p?q HTTP/1.1\r\n\r\n");
    expect_in(&t, "[GET /p - far.test:80]");
    transcript_send(&t, "GET https://[::1]?a=/b HTTP/1.1\r\n\r\n");
    expect_in(&t, "[GET / - [::1]:443]");
    transcript_send(&t, "GET /go/http://far.test/ HTTP/1.1\r\n\r\n");
    expect_in(&t, "[GET /go/http://far.test/ - -]");
    transcript_send(&t, "CONNECT far.test:443 HTTP/1.1\r\n\r\n");
    transcript_send(&t, "\x16\x03tunnel");
    expect_in(&t, "[CONNECT  - far.test:443]");
    expect_in(&t, "<raw>\x16\x03tunnel");
}

static void other_protocols_are_raw_at_once(_unused_ void **state)
{
    TRANSCRIPT(t);
    transcript_send(&t, "GET key\r\n");
    transcript_send(&t, "CAPITALS");
    assert_string_equal(t.text.data, "<raw>GET key\r\nCAPITALS");
}

static void a_head_that_never_ends_is_flushed(_unused_ void **state)
{
    TRANSCRIPT(t);
    transcript_send(&t, "GET / HTTP/1.1\r\nHost: h\r\nX: begun");
    assert_true(http_stream_is_waiting(t.stream));
    transcript_flush(&t);
    assert_false(http_stream_is_waiting(t.stream));
    transcript_send(&t, ", ended\r\n\r\n");
    assert_string_equal(t.text.data,
                        "[GET / h -]<url>GET<url>/<url>h<header>X<header:x>begun, ended");
}

static void a_gap_in_a_body_keeps_the_place(_unused_ void **state)
{
    TRANSCRIPT(t);
    transcript_send(&t, "POST / HTTP/1.1\r\nContent-Length: 1019\r\n\r\n");
    memset(buffer_extend(&t.sent, 1000), 'x', 1000);
    transcript_send(&t, "GET /q HTTP/1.1\r\n\r\n");
    expect_in(&t, "<body>GET /q HTTP/1.1");
    transcript_send(&t, "GET /next HTTP/1.1\r\n\r\n");
    expect_in(&t, "[GET /next - -]");
    assert_true(t.has_unread);
}

static void a_gap_in_chunks_ends_only_with_their_end(_unused_ void **state)
{
    TRANSCRIPT(t);
    transcript_send(&t, "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
    buffer_add_text(&t.sent, "16\r\nabc");
    transcript_send(&t, "GET /q HTTP/1.1\r\n\r\n");
    expect_in(&t, "<body>GET /q HTTP/1.1");
    buffer_add_text(&t.sent, "\r\n0\r\n\r\n");
    transcript_send(&t, "GET /next HTTP/1.1\r\n\r\n");
    expect_in(&t, "[GET /next - -]");
}

static void a_gap_or_a_limit_in_a_head_is_a_loss(_unused_ void **state)
{
    for (int skipped = 0; skipped < 2; skipped++) {
        TRANSCRIPT(t);
        transcript_send(&t, "GET / HTTP/1.1\r\nX: ");
        size_t start = t.sent.len;
        memset(buffer_extend(&t.sent, 70000), 'x', 70000);
        if (!skipped)
            transcript_feed(&t, start, t.sent.len, NO_FRAME);
        transcript_send(&t, "rest");
        expect_in(&t, "<body>rest");
        assert_true(t.has_unread);
    }
}

static void fields_hold_whole_values(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"a=1&client_secret=pre_VALUE==&b=2", "client_secret"},
        {"token=VALUE\n", "token"},
        {"{\"a\": 1, \"refresh_token\" :\n \"pre_VALUE\"}", "refresh_token"},
        {" {\"a\": [{\"b\": \"}\\\"{\"}], \"token\": \"VALUE\"}", "token"},
        {"{\"inputs\": {\"a\": \"}\", \"token\": \"VALUE\"}}", "*/token"},
        {"[{\"token\": \"VALUE\"}]", "*/token"},
        {"{\"a\": 1}, {\"token\": \"VALUE\"}", "*/token"},
        {"{\"text\": \"my key is VALUE\"}", NULL},
        {"{\"text\": \"{\\\"token\\\":\\\"VALUE\\\"}\"}", NULL},
        {"[\"a\", \"VALUE\"]", NULL},
        {"A=1\ntoken=VALUE\nB=2", NULL},
        {"VALUE", NULL},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *body = cases[i][0];
        size_t start = strstr(body, "VALUE") - body;
        _cleanup_free_ char *field = http_field_at(body, strlen(body), start, start + 5);
        assert_string_equal(field ?: "none", cases[i][1] ?: "none");
    }
}

static void urls_are_found_through_escapes(_unused_ void **state)
{
    const char *text = "u=HTTP%3A%2F%2FA.test%3a81%2Fx {\"https:\\/\\/u:p@b.test\\/\"} "
                       "http://[::1]:8/ ftp://no.test see http://A.test:81. http://u:p!w@c.test "
                       "http://bob:pass/word@d.test http://";
    _cleanup_(strings_free) struct strings hosts = {0};
    http_find_urls(text, strlen(text), &hosts);
    assert_int_equal(hosts.count, 5);
    assert_string_equal(hosts.items[0], "A.test:81");
    assert_string_equal(hosts.items[1], "b.test");
    assert_string_equal(hosts.items[2], "[::1]:8");
    assert_string_equal(hosts.items[3], "c.test");
    assert_string_equal(hosts.items[4], "bob");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_split_gives_the_same_parts),
        cmocka_unit_test(proxy_requests_name_their_target),
        cmocka_unit_test(other_protocols_are_raw_at_once),
        cmocka_unit_test(a_head_that_never_ends_is_flushed),
        cmocka_unit_test(a_gap_in_a_body_keeps_the_place),
        cmocka_unit_test(a_gap_in_chunks_ends_only_with_their_end),
        cmocka_unit_test(a_gap_or_a_limit_in_a_head_is_a_loss),
        cmocka_unit_test(fields_hold_whole_values),
        cmocka_unit_test(urls_are_found_through_escapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

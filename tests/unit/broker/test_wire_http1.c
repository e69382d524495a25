/* HTTP/1 on both sides of the proxy: what is refused, what is written anew, and every timeout. */
#include "base/text.h"
#include "broker/http/client/sniff.h"
#include "broker/http/wire/ws_frames.h"
#include "wire_fixture.h"

#define AT_HOST " HTTP/1.1\r\nHost: " HOST "\r\n"
#define GET "GET /" AT_HOST
#define POST "POST /" AT_HOST
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\n"
#define OK_EMPTY OK "Content-Length: 0\r\n\r\n"
#define UPGRADE "Connection: Upgrade\r\nUpgrade: websocket\r\n"
#define SWITCHING "HTTP/1.1 101 Switching Protocols\r\n" UPGRADE
/* More than the proxy, the tap and two socket pairs hold together. */
#define PLENTY ((size_t)2 << 20)

static int status_of(struct rig_peer *client)
{
    const char *text = buffer_text(&client->got);
    return text_starts_with(text, "HTTP/1.1 ") ? (int)strtol(text + strlen("HTTP/1.1 "), NULL, 10)
                                               : 0;
}

static void say_bytewise(struct rig_peer *peer, const char *text)
{
    for (; *text; text++)
        rig_send(proxy, peer, (struct slice){text, 1});
}

static void a_request_with_two_readings_is_refused(_unused_ void **state)
{
    static const struct {
        int status;
        const char *request;
    } cases[] = {
        {400, POST "Content-Length: 5\r\n" CHUNKED "0\r\n\r\n"},
        {400, POST "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n"},
        {400, POST "Content-Length: 1\r\nContent-Length: 1\r\n\r\nx"},
        {400, POST "Content-Length: 1, 1\r\n\r\nx"},
        {400, POST "Content-Length: +1\r\n\r\nx"},
        {400, POST "Content-Length: 1 1\r\n\r\nx"},
        {400, POST "Content-Length:\r\n\r\n"},
        {400, POST "Content-Length: 18446744073709551615\r\n\r\n"},
        {400, POST "Content-Length : 1\r\n\r\nx"},
        {400, POST "Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n"},
        {400, POST "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"},
        {400, POST "Transfer-Encoding: identity\r\n\r\n"},
        {400, POST "Transfer-Encoding:\r\n\r\n"},
        {400, POST "Transfer-Encoding: chunked\r\n" CHUNKED "0\r\n\r\n"},
        {400, "POST / HTTP/1.0\r\n" CHUNKED "0\r\n\r\n"},
        {400, GET "X: a\r\n b\r\n\r\n"},
        {400, GET "X:\r\n\tb\r\n\r\n"},
        {400, GET "X: a\nY: b\r\n\r\n"},
        {400, GET "X: a\rY: b\r\n\r\n"},
        {400, GET "X: a\x01\r\n\r\n"},
        {400, GET "X Y: a\r\n\r\n"},
        {400, GET ": a\r\n\r\n"},
        {400, GET "Host: " HOST "\r\n\r\n"},
        {400, GET "Authorization: a\r\nauthorization: b\r\n\r\n"},
        {400, GET "Content-Type: a/b\r\nContent-Type: c/d\r\n\r\n"},
        {400, "GET / HTTP/1.1\r\n\r\n"},
        {400, "GET / HTTP/1.1\r\nHost:\r\n\r\n"},
        {400, "GET / HTTP/1.1\r\nHost: other.test@" HOST "\r\n\r\n"},
        {421, "GET / HTTP/1.1\r\nHost: other.test\r\n\r\n"},
        {421, "GET / HTTP/1.1\r\nHost: " HOST ":81\r\n\r\n"},
        {421, "GET http://other.test/" AT_HOST "\r\n"},
        {421, "GET http://" HOST "/ HTTP/1.1\r\nHost: other.test\r\n\r\n"},
        {421, "GET https://" HOST "/" AT_HOST "\r\n"},
        {405, "CONNECT other.test:443" AT_HOST "\r\n"},
        {400, "get /" AT_HOST "\r\n"},
        {400, "GET  /" AT_HOST "\r\n"},
        {400, "GET / HTTP/2.0\r\nHost: " HOST "\r\n\r\n"},
        {400, "GET / RTSP/1.0\r\nHost: " HOST "\r\n\r\n"},
        {400, "GET /\r\n\r\n"},
        {400, "GET *" AT_HOST "\r\n"},
        {400, "GET /a#/../b" AT_HOST "\r\n"},
        {400, "GET /a/../b" AT_HOST "\r\n"},
        {400, "GET /a/./b" AT_HOST "\r\n"},
        {400, "GET /a/..?b" AT_HOST "\r\n"},
        {400, "GET /a/..;x/b" AT_HOST "\r\n"},
        {400, "GET /a/%2e%2E/b" AT_HOST "\r\n"},
        {400, "GET /a/%252e%252e/b" AT_HOST "\r\n"},
        {400, "GET /a%2f..%2fb" AT_HOST "\r\n"},
        {400, "GET /a/..%3b/b" AT_HOST "\r\n"},
        {400, "GET /a\\b" AT_HOST "\r\n"},
        {400, "GET /a%5cb" AT_HOST "\r\n"},
        {400, "GET /a%00" AT_HOST "\r\n"},
        {400, "GET /a%2" AT_HOST "\r\n"},
        {400, "GET /git-receive-pac%6b" AT_HOST "\r\n"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct rig_peer *client = client_saying(cases[i].request);
        if (status_of(client) != cases[i].status || proxy->servers.count)
            fail_msg("%s\ngot: %s", cases[i].request, heard(client));
        rig_hang_up(proxy, client, SHUT_RDWR);
    }
}

static void a_bad_chunk_never_ends_the_request(_unused_ void **state)
{
    static const char *const rests[] = {
        "g\r\n",
        "1\nx\r\n0\r\n\r\n",
        "1\r\nxy\r\n0\r\n\r\n",
        "1\r\nx\n0\r\n\r\n",
        "1;a\nb\r\nx\r\n0\r\n\r\n",
        "10000000000000001\r\nx\r\n0\r\n\r\n",
        "0\r\nX: a\r\n b\r\n\r\n",
        "0\r\nAuthorization: a\r\n\r\n",
        "0\r\nContent-Length: 1\r\n\r\n",
    };
    for (size_t i = 0; i < ARRAY_SIZE(rests); i++) {
        struct rig_peer *client = client_saying(POST CHUNKED "1\r\na\r\n");
        say(client, rests[i]);
        if (status_of(client) != 400 || !client->is_closed || !last_server()->is_closed)
            fail_msg("%s\ngot: %s", rests[i], heard(client));
        assert_null(strstr(heard(last_server()), "\r\n0\r\n"));
    }
}

static void an_oversized_head_is_refused(_unused_ void **state)
{
    struct rig_peer *client = client_saying(GET "X: ");
    flood(client, 2 * HEAD_SIZE_MAX);
    assert_int_equal(status_of(client), 431);

    _cleanup_(buffer_free) struct buffer many = {0};
    for (int i = 0; i < HEAD_FIELDS_MAX; i++)
        buffer_add_text(&many, "X: a\r\n");
    client = client_saying(GET);
    say(client, many.data);
    say(client, "\r\n");
    assert_int_equal(status_of(client), 431);
    assert_int_equal(proxy->servers.count, 0);
}

static void any_method_in_capitals_passes(_unused_ void **state)
{
    struct rig_peer *client = client_saying("LIST /v1/secret" AT_HOST "\r\n");
    assert_string_equal(heard(last_server()), "LIST /v1/secret" AT_HOST "\r\n");
    say(last_server(), OK_EMPTY);
    assert_int_equal(status_of(client), 200);
}

static void a_request_is_written_anew(_unused_ void **state)
{
    static const struct {
        const char *sent, *forwarded; /* NULL: the same */
    } cases[] = {
        {"GET /@scope%2Fname/a..b/.git/%7E%20%25?q=../%2e\\" AT_HOST "\r\n", NULL},
        {"GET /files/README%2Emd" AT_HOST "\r\n", NULL},
        {"OPTIONS *" AT_HOST "\r\n", NULL},
        {"GET / HTTP/1.1\r\nHost: API.example.test.:80\r\n\r\n", NULL},
        {"DELETE /" AT_HOST "Content-Length: 0\r\n\r\n", NULL},
        {POST "\r\n", POST "Content-Length: 0\r\n\r\n"},
        {"\r\n" GET "X-A:  b \t\r\nEmpty:\r\nx-a: c\r\n\r\n",
         GET "X-A: b\r\nEmpty: \r\nx-a: c\r\n\r\n"},
        {"GET http://" HOST "?q" AT_HOST "\r\n", "GET /?q" AT_HOST "\r\n"},
        {"GET / HTTP/1.0\r\n\r\n", "GET / HTTP/1.1\r\nHost: " HOST ":80\r\n\r\n"},
        {GET "Connection: X, keep-alive\r\nX: a\r\nKeep-Alive: 1\r\nProxy-Authorization: a\r\n\r\n",
         GET "\r\n"},
        {POST "Connection: Upgrade, Content-Length\r\nUpgrade: h2c\r\nContent-Length: 2\r\n\r\nab",
         POST "Content-Length: 2\r\n\r\nab"},
        {GET "TE: gzip, trailers\r\n\r\n", GET "te: trailers\r\nConnection: TE\r\n\r\n"},
        {POST CHUNKED "01;a=b\r\nx\r\n0\r\nSum: 1\r\n\r\n",
         POST CHUNKED "1\r\nx\r\n0\r\nSum: 1\r\n\r\n"},
    };
    for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
        struct rig_peer *client = client_saying("");
        (i % 2 ? say_bytewise : say)(client, cases[i / 2].sent);
        assert_string_equal(heard(last_server()), cases[i / 2].forwarded ?: cases[i / 2].sent);
        say(last_server(), OK_EMPTY);
        assert_int_equal(status_of(client), 200);
        rig_hang_up(proxy, client, SHUT_RDWR);
    }
    assert_int_equal(proxy->servers.count, 1);
}

static void a_response_is_written_anew(_unused_ void **state)
{
    static const struct {
        const char *request, *sent, *forwarded; /* NULL: the same */
    } cases[] = {
        {GET "\r\n", OK "Content-Length: 2\r\n\r\nab", NULL},
        {GET "\r\n", OK CHUNKED "1\r\na\r\n0\r\nSum: 1\r\n\r\n", NULL},
        {"HEAD /" AT_HOST "\r\n", OK "Content-Length: 9\r\n\r\n", NULL},
        {"HEAD /" AT_HOST "\r\n", OK CHUNKED, OK "\r\n"},
        {GET "\r\n", "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n", NULL},
        {GET "\r\n", "HTTP/1.1 204 \r\nContent-Length: 0\r\n\r\n",
         "HTTP/1.1 204 No Content\r\n\r\n"},
        {GET "\r\n", "HTTP/1.1 103 Early Hints\r\nLink: a\r\n\r\n" OK_EMPTY, OK_EMPTY},
        {GET "\r\n", OK "Alt-Svc: h3\r\nKeep-Alive: max=9\r\nContent-Length: 0\r\n\r\n", OK_EMPTY},
    };
    struct rig_peer *client = client_saying("");
    for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
        say(client, cases[i / 2].request);
        (i % 2 ? say_bytewise : say)(last_server(), cases[i / 2].sent);
        assert_string_equal(heard(client), cases[i / 2].forwarded ?: cases[i / 2].sent);
    }
    assert_int_equal(proxy->servers.count, 1);
}

static void a_body_may_end_with_its_connection(_unused_ void **state)
{
    struct rig_peer *client = client_saying(GET "\r\n");
    say(last_server(), "HTTP/1.0 200 OK\r\n\r\nab");
    rig_hang_up(proxy, last_server(), SHUT_WR);
    assert_string_equal(heard(client), OK CHUNKED "2\r\nab\r\n0\r\n\r\n");

    say(client, "GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
    say(last_server(), OK CHUNKED "2\r\nab\r\n0\r\n\r\n");
    assert_string_equal(heard(client), OK "Connection: close\r\n\r\nab");
    assert_true(client->is_closed);
}

static void a_malformed_response_is_a_502(_unused_ void **state)
{
    static const char *const responses[] = {
        "SSH-2.0-OpenSSH\r\n\r\n",
        OK "Content-Length: 1\r\nContent-Length: 2\r\n\r\n",
        OK "Content-Length: 1\r\n" CHUNKED,
        OK "Transfer-Encoding: gzip\r\n\r\n",
        OK "X: a\r\n b\r\n\r\n",
        SWITCHING "\r\n",
    };
    for (size_t i = 0; i < ARRAY_SIZE(responses); i++) {
        struct rig_peer *client = client_saying(GET "\r\n");
        say(last_server(), responses[i]);
        assert_int_equal(status_of(client), 502);
        assert_true(last_server()->is_closed);
    }
}

static void each_event_goes_at_once_and_a_cut_stream_has_no_end(_unused_ void **state)
{
    struct rig_peer *client = client_saying(GET "\r\n");
    say(last_server(), OK CHUNKED);
    assert_string_equal(heard(client), OK CHUNKED);
    rig_pass_time(proxy, 2 * ANSWER_S);
    say(last_server(), "9\r\ndata: 1\n\n\r\n");
    assert_string_equal(heard(client), "9\r\ndata: 1\n\n\r\n");
    rig_hang_up(proxy, last_server(), SHUT_RDWR);
    assert_string_equal(heard(client), "");
    assert_true(client->is_closed);
}

static void pipelined_requests_are_answered_in_order(_unused_ void **state)
{
    struct rig_peer *client =
        client_saying("GET /1" AT_HOST "\r\nGET /.." AT_HOST "\r\nGET /3" AT_HOST "\r\n");
    assert_string_equal(heard(last_server()), "GET /1" AT_HOST "\r\n");
    say(last_server(), OK_EMPTY);
    assert_true(text_starts_with(heard(client), OK_EMPTY "HTTP/1.1 400"));
    assert_string_equal(heard(last_server()), "GET /3" AT_HOST "\r\n");
}

static void a_second_response_reaches_no_other_request(_unused_ void **state)
{
    struct rig_peer *client = client_saying(GET "\r\n" GET "\r\n");
    say(last_server(), OK_EMPTY "HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n");
    assert_string_equal(heard(client), OK_EMPTY);
    assert_int_equal(proxy->servers.count, 2);
}

static void a_body_is_invited_unless_the_head_is_refused(_unused_ void **state)
{
    struct rig_peer *client =
        client_saying(POST "Expect: 100-continue\r\nContent-Length: 1\r\n\r\n");
    assert_string_equal(heard(client), "HTTP/1.1 100 Continue\r\n\r\n");
    say(client, "x");
    assert_string_equal(heard(last_server()), POST "Content-Length: 1\r\n\r\nx");

    client = client_saying("POST /.." AT_HOST "Expect: 100-continue\r\nContent-Length: 1\r\n\r\n");
    assert_int_equal(status_of(client), 400);
    assert_true(client->is_closed);
}

static void an_early_answer_reaches_a_client_that_goes_on_sending(_unused_ void **state)
{
    struct rig_peer *client = client_saying(POST "Content-Length: 9000000\r\n\r\n");
    say(last_server(), "HTTP/1.1 413 \r\nContent-Length: 0\r\n\r\n");
    assert_true(last_server()->is_closed);
    assert_int_equal(flood(client, PLENTY), PLENTY);
    assert_int_equal(status_of(client), 413);
    assert_contains(heard(client), "Connection: close");
}

static void only_a_safe_request_is_sent_again(_unused_ void **state)
{
    struct rig_peer *client = client_saying(GET "\r\n");
    say(last_server(), OK_EMPTY);
    say(client, "PUT /" AT_HOST CHUNKED "1\r\nx\r\n0\r\n\r\n");
    rig_hang_up(proxy, last_server(), SHUT_RDWR);
    assert_int_equal(proxy->servers.count, 2);
    assert_string_equal(heard(last_server()), "PUT /" AT_HOST CHUNKED "1\r\nx\r\n0\r\n\r\n");
    say(last_server(), OK_EMPTY);
    assert_string_equal(heard(client), OK_EMPTY OK_EMPTY);

    say(client, POST "Content-Length: 1\r\n\r\nx");
    rig_hang_up(proxy, last_server(), SHUT_RDWR);
    assert_int_equal(status_of(client), 502);

    /* A new connection is not a stale one. */
    client = client_saying(GET "\r\n");
    rig_hang_up(proxy, last_server(), SHUT_RDWR);
    assert_int_equal(status_of(client), 502);
    assert_int_equal(proxy->servers.count, 3);
}

static void a_request_that_never_left_is_sent_again(_unused_ void **state)
{
    struct rig_peer *client = client_saying(GET "\r\n");
    say(last_server(), OK_EMPTY);
    /* The proxy learns of this only when it writes. */
    last_server()->is_deaf = true;
    rig_hang_up(proxy, last_server(), SHUT_RD);
    say(client, POST "Content-Length: 1\r\n\r\nx");
    assert_string_equal(heard(last_server()), POST "Content-Length: 1\r\n\r\nx");
}

static void an_idle_connection_goes_before_the_destination_drops_it(_unused_ void **state)
{
    client_saying(GET "\r\n");
    say(last_server(), OK "Keep-Alive: timeout=5, max=9\r\nContent-Length: 0\r\n\r\n");
    rig_pass_time(proxy, 3);
    assert_false(last_server()->is_closed);
    rig_pass_time(proxy, 1);
    assert_true(last_server()->is_closed);
}

static void a_slow_reader_holds_up_the_sender(_unused_ void **state)
{
    struct rig_peer *client = client_saying(POST "Content-Length: 90000000\r\n\r\n");
    struct rig_peer *server = last_server();
    say(server, OK "Content-Length: 90000000\r\n\r\n");
    struct rig_peer *const pairs[][2] = {{client, server}, {server, client}};
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        struct rig_peer *sender = pairs[i][0], *reader = pairs[i][1];
        heard(reader);
        reader->is_deaf = true;
        size_t taken = flood(sender, PLENTY), waiting = sender->unsent.len;
        assert_in_range(taken, 1, PLENTY - 1);
        reader->is_deaf = false;
        rig_settle(proxy);
        assert_int_equal(reader->got.len, taken + waiting);
    }
}

static void a_slow_peer_gets_an_error_in_time(_unused_ void **state)
{
    static const struct {
        const char *sent;
        unsigned seconds;
        int status;
    } cases[] = {
        {"", FIRST_BYTES_S, 0},
        {"GE", FIRST_BYTES_S, 0},
        {"\x16\x03\x01", FIRST_BYTES_S, 0},
        {GET, HEAD_S, 408},
        {POST "Content-Length: 2\r\n\r\nx", BODY_SILENCE_S, 408},
        {POST CHUNKED, ANSWER_S, 408},
        {GET "\r\n", ANSWER_S, 504},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct rig_peer *client = client_saying(cases[i].sent);
        rig_pass_time(proxy, cases[i].seconds);
        assert_false(client->got.len || client->is_closed);
        rig_pass_time(proxy, 1);
        assert_int_equal(status_of(client), cases[i].status);
        assert_true(client->is_closed || cases[i].status == 504);
    }
}

static void a_trickle_does_not_extend_a_head(_unused_ void **state)
{
    struct rig_peer *client = client_saying(GET);
    for (int second = 0; second <= HEAD_S; second++) {
        say(client, "X: a\r\n");
        rig_pass_time(proxy, 1);
    }
    assert_int_equal(status_of(client), 408);
}

static void a_client_that_reads_nothing_is_dropped(_unused_ void **state)
{
    client_saying(GET "\r\n")->is_deaf = true;
    say(last_server(), OK "\r\n");
    flood(last_server(), PLENTY);
    rig_pass_time(proxy, UNREAD_S);
    assert_false(last_server()->is_closed);
    rig_pass_time(proxy, 1);
    assert_true(last_server()->is_closed);
}

static void a_dead_destination_is_named(_unused_ void **state)
{
    proxy->refuses_dials = true;
    struct rig_peer *client = client_saying(GET "\r\n");
    assert_int_equal(status_of(client), 502);
    assert_contains(heard(client), "Nothing listens there.");
}

static void a_whole_request_outlives_its_client(_unused_ void **state)
{
    struct rig_peer *client = client_saying("");
    buffer_add_text(&client->unsent, POST "Content-Length: 1\r\n\r\nx");
    rig_hang_up(proxy, client, SHUT_RD);
    rig_hang_up(proxy, client, SHUT_RDWR);
    rig_pass_time(proxy, HUNG_UP_S);
    assert_string_equal(heard(last_server()), POST "Content-Length: 1\r\n\r\nx");
    assert_false(last_server()->is_closed);
    rig_pass_time(proxy, 1);
    assert_true(last_server()->is_closed);

    client = client_saying(GET "\r\n");
    rig_hang_up(proxy, client, SHUT_WR);
    say(last_server(), OK_EMPTY);
    assert_string_equal(heard(client), OK_EMPTY);
}

static void a_client_that_leaves_ends_its_stream(_unused_ void **state)
{
    struct rig_peer *client = client_saying(GET "\r\n");
    say(last_server(), OK CHUNKED);
    rig_hang_up(proxy, client, SHUT_WR);
    assert_true(last_server()->is_closed);
}

static void the_broker_stands_in_for_a_proxy(_unused_ void **state)
{
    static const struct {
        const char *sent;
        int status;
    } refused[] = {
        {"CONNECT " RIG_DENIED ":443 HTTP/1.1\r\n\r\n", 403},
        {"GET http://" RIG_DENIED "/ HTTP/1.1\r\n\r\n", 403},
        {"CONNECT " RIG_PROXY ":3128 HTTP/1.1\r\n\r\n", 400},
        {"CONNECT " HOST " HTTP/1.1\r\n\r\n", 400},
        {"GET / HTTP/1.1\r\nHost: " RIG_PROXY "\r\n\r\n", 400},
        {"GET http://" HOST "/ HTTP/1.1\r\nHost: " RIG_DENIED "\r\n\r\n", 421},
        {"\x05\x01\x02", 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
        struct rig_peer *client = rig_connect(proxy, RIG_PROXY, 3128);
        say(client, refused[i].sent);
        assert_int_equal(status_of(client), refused[i].status);
        assert_true(client->is_closed);
    }
    assert_int_equal(proxy->servers.count, 0);

    struct rig_peer *client = rig_connect(proxy, RIG_PROXY, 3128);
    say(client, "GET http://" HOST "/" AT_HOST "Proxy-Authorization: Basic eDp5\r\n\r\n");
    assert_string_equal(last_server()->host, HOST);
    assert_string_equal(heard(last_server()), GET "\r\n");
    say(last_server(), OK_EMPTY);
    say(client, "CONNECT other.test:80 HTTP/1.1\r\n\r\n" GET "\r\n");
    assert_contains(heard(client), "200 Connection established\r\n\r\nHTTP/1.1 421");
}

static void first_bytes_tell_the_protocol(_unused_ void **state)
{
    static const struct {
        const char *first;
        enum client_protocol protocol;
    } cases[] = {
        {"", CLIENT_UNDECIDED},
        {"\x16", CLIENT_UNDECIDED},
        {"\x16\x03", CLIENT_TLS},
        {"PRI * HTTP/2.0\r\n", CLIENT_UNDECIDED},
        {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", CLIENT_HTTP2},
        {"\r\nPOS", CLIENT_UNDECIDED},
        {"\r\n\nGET /", CLIENT_HTTP1},
        {"GET http://a", CLIENT_UNDECIDED},
        {"brew\t/pot\tHTTP/1.1\n", CLIENT_HTTP1},
        {"GET key\r\n", CLIENT_OTHER},
        {"SSH-2.0-OpenSSH_9.2\r\n", CLIENT_OTHER},
        {"*1\r\n$4\r\nPING\r\n", CLIENT_OTHER},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_int_equal(sniff_protocol(slice_of(cases[i].first)), cases[i].protocol);
}

static void a_relay_passes_each_half_close(_unused_ void **state)
{
    struct rig_peer *client = client_saying("SSH-2.0-a\r\n");
    struct rig_peer *server = last_server();
    assert_string_equal(heard(server), "SSH-2.0-a\r\n");
    rig_pass_time(proxy, 2 * ANSWER_S);
    rig_hang_up(proxy, server, SHUT_WR);
    assert_true(client->is_closed);

    server->is_deaf = true;
    assert_in_range(flood(client, PLENTY), 1, PLENTY - 1);
    server->is_deaf = false;
    say(client, "last");
    rig_hang_up(proxy, client, SHUT_WR);
    assert_true(text_ends_with(heard(server), "xlast"));
    assert_true(server->is_closed);
    assert_null(proxy->session.open);
}

static struct rig_peer *open_websocket(void)
{
    struct rig_peer *client =
        client_saying(GET UPGRADE "Sec-WebSocket-Extensions: permessage-deflate\r\n\r\n");
    assert_string_equal(heard(last_server()), GET UPGRADE "\r\n");
    say(last_server(), SWITCHING "\r\n\x81\x02hi");
    assert_string_equal(heard(client), SWITCHING "\r\n\x81\x02hi");
    return client;
}

static void a_websocket_message_is_passed_whole(_unused_ void **state)
{
    struct rig_peer *client = open_websocket();
    /* A mask of spaces swaps the letter case. A ping comes between the fragments. */
    say_bytewise(client, "\x01\x82    AB\x89\x81    P\x80\x81    C");
    struct ws_reader reader = {.expects_mask = true};
    struct slice frames = slice_of_buffer(&last_server()->got);
    struct data_piece piece;
    assert_int_equal(ws_read(&reader, &frames, SIZE_MAX, &piece), 1);
    assert_int_equal(piece.type, PIECE_PING);
    assert_int_equal(frames.len, 2 + 4 + 3);
    assert_int_equal(ws_read(&reader, &frames, SIZE_MAX, &piece), 1);
    assert_int_equal(piece.type, PIECE_TEXT);
    assert_string_equal(piece.bytes.data, "abc");
    ws_reader_free(&reader);
}

static void a_websocket_frame_of_any_length_survives(_unused_ void **state)
{
    static const size_t lengths[] = {0, 1, 125, 126, 4097, 65535, 65536};
    struct rng rng = {1};
    for (size_t i = 0; i < 2 * ARRAY_SIZE(lengths); i++) {
        size_t len = lengths[i / 2];
        _cleanup_free_ char *text = rng_text(&rng, xalloc(len + 1), len, ALNUM);
        _cleanup_(byte_queue_free) struct byte_queue frame = {0};
        ws_write(&frame, (struct data_piece){PIECE_BINARY, {text, len}}, i % 2);

        _cleanup_(ws_reader_free) struct ws_reader reader = {.expects_mask = i % 2};
        struct data_piece piece;
        for (int is_whole = 0; !is_whole;) {
            struct slice front = byte_queue_front(&frame);
            struct slice part = slice_take(&front, 1 + rng_below(&rng, 99)), rest = part;
            is_whole = ws_read(&reader, &rest, len, &piece);
            assert_in_range(is_whole, 0, 1);
            byte_queue_drop(&frame, part.len - rest.len);
        }
        assert_int_equal(frame.len, 0);
        assert_string_equal(piece.bytes.data, text);
    }
}

static void a_bad_websocket_frame_is_answered_with_a_close(_unused_ void **state)
{
    static const struct {
        const char *frames;
        unsigned code;
    } cases[] = {
        {"\x81\x01x", 1002},                /* no mask */
        {"\xc1\x81    x", 1002},            /* compressed */
        {"\x83\x81    x", 1002},            /* an unknown opcode */
        {"\x80\x81    x", 1002},            /* continues nothing */
        {"\x01\x80    \x81\x80    ", 1002}, /* starts within a message */
        {"\x09\x80    ", 1002},             /* a ping in fragments */
        {"\x82\xff\xff\xff\xff\xff\xff\xff\xff\xff    ", 1009},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct rig_peer *client = open_websocket();
        say(client, cases[i].frames);
        const uint8_t *frame = (const uint8_t *)heard(client);
        assert_int_equal(frame[0], 0x88);
        assert_int_equal(frame[2] << 8 | frame[3], cases[i].code);
        assert_true(client->is_closed && last_server()->is_closed);
        assert_string_equal(heard(last_server()), "");
    }
}

static void a_websocket_that_is_not_accepted_carries_no_frames(_unused_ void **state)
{
    struct rig_peer *client = client_saying(GET UPGRADE "\r\n"
                                                        "GET /.." AT_HOST "\r\n");
    say(last_server(), OK_EMPTY);
    assert_string_equal(heard(last_server()), GET UPGRADE "\r\n");
    assert_true(text_starts_with(heard(client), OK_EMPTY "HTTP/1.1 400"));

    say(client, GET UPGRADE "\r\n");
    say(last_server(), SWITCHING "Sec-WebSocket-Extensions: permessage-deflate\r\n\r\n");
    assert_int_equal(status_of(client), 502);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        wire_test(a_request_with_two_readings_is_refused),
        wire_test(a_bad_chunk_never_ends_the_request),
        wire_test(an_oversized_head_is_refused),
        wire_test(any_method_in_capitals_passes),
        wire_test(a_request_is_written_anew),
        wire_test(a_response_is_written_anew),
        wire_test(a_body_may_end_with_its_connection),
        wire_test(a_malformed_response_is_a_502),
        wire_test(each_event_goes_at_once_and_a_cut_stream_has_no_end),
        wire_test(pipelined_requests_are_answered_in_order),
        wire_test(a_second_response_reaches_no_other_request),
        wire_test(a_body_is_invited_unless_the_head_is_refused),
        wire_test(an_early_answer_reaches_a_client_that_goes_on_sending),
        wire_test(only_a_safe_request_is_sent_again),
        wire_test(a_request_that_never_left_is_sent_again),
        wire_test(an_idle_connection_goes_before_the_destination_drops_it),
        wire_test(a_slow_reader_holds_up_the_sender),
        wire_test(a_slow_peer_gets_an_error_in_time),
        wire_test(a_trickle_does_not_extend_a_head),
        wire_test(a_client_that_reads_nothing_is_dropped),
        wire_test(a_dead_destination_is_named),
        wire_test(a_whole_request_outlives_its_client),
        wire_test(a_client_that_leaves_ends_its_stream),
        wire_test(the_broker_stands_in_for_a_proxy),
        wire_test(first_bytes_tell_the_protocol),
        wire_test(a_relay_passes_each_half_close),
        wire_test(a_websocket_message_is_passed_whole),
        wire_test(a_websocket_frame_of_any_length_survives),
        wire_test(a_bad_websocket_frame_is_answered_with_a_close),
        wire_test(a_websocket_that_is_not_accepted_carries_no_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

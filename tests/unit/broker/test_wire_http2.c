/* HTTP/2 on both sides of the proxy, frame by frame. Without TLS, it is HTTP/2 all the way. */
#include <nghttp2/nghttp2.h>

#include "broker/http/wire/h2.h"
#include "wire_fixture.h"

#define FRAME_HEADER_SIZE 9
#define END NGHTTP2_FLAG_END_STREAM
/* Here a head is its fields, each as "name=value" and followed by a space. */
#define AT_HOST ":scheme=http :authority=" HOST " "
#define GET ":method=GET " AT_HOST ":path=/ "
#define POST ":method=POST " AT_HOST ":path=/ "

static void send_frame(struct rig_peer *peer, uint8_t type, uint8_t flags, uint32_t id,
                       struct slice payload)
{
    const uint8_t header[FRAME_HEADER_SIZE] = {0, payload.len >> 8, payload.len, type, flags, 0,
                                               0, id >> 8,          id};
    buffer_add(&peer->unsent, header, sizeof(header));
    rig_send(proxy, peer, payload);
}

static void send_head(struct rig_peer *peer, uint32_t id, const char *head, uint8_t flags)
{
    _cleanup_(buffer_free) struct buffer block = {0};
    for (struct slice fields = slice_of(head); fields.len;) {
        struct slice value = slice_cut(&fields, ' '), name = slice_cut(&value, '=');
        buffer_format(&block, "%c%c%.*s%c%.*s", 0, (int)name.len, (int)name.len, name.data,
                      (int)value.len, (int)value.len, value.data);
    }
    send_frame(peer, NGHTTP2_HEADERS, flags | NGHTTP2_FLAG_END_HEADERS, id,
               slice_of_buffer(&block));
}

static void describe_head(nghttp2_hd_inflater *inflater, struct slice block, struct buffer *out)
{
    for (int flags = 0; !(flags & NGHTTP2_HD_INFLATE_FINAL);) {
        nghttp2_nv field;
        ssize_t used = nghttp2_hd_inflate_hd2(inflater, &field, &flags, (const uint8_t *)block.data,
                                              block.len, true);
        assert_true(used >= 0);
        block = slice_from(block, used);
        if (flags & NGHTTP2_HD_INFLATE_EMIT)
            buffer_format(out, "%s=%s ", field.name, field.value);
    }
    nghttp2_hd_inflate_end_headers(inflater);
}

/* All that the peer has got on a stream. It holds until the next call. */
static const char *story(struct rig_peer *peer, uint32_t id)
{
    static struct buffer text;
    _cleanup_(buffer_free) struct buffer others = {0};
    buffer_truncate(&text, 0);
    nghttp2_hd_inflater *inflater;
    assert_int_equal(nghttp2_hd_inflate_new(&inflater), 0);
    struct slice frames = slice_of_buffer(&peer->got);
    slice_skip(&frames, NGHTTP2_CLIENT_MAGIC);
    while (frames.len) {
        const uint8_t *header = (const uint8_t *)slice_take(&frames, FRAME_HEADER_SIZE).data;
        struct slice payload = slice_take(&frames, header[1] << 8 | header[2]);
        struct buffer *out = (uint32_t)(header[7] << 8 | header[8]) == id ? &text : &others;
        if (header[3] == NGHTTP2_HEADERS)
            describe_head(inflater, payload, out);
        else if (header[3] == NGHTTP2_DATA && payload.len)
            buffer_format(out, "<%.*s> ", (int)MIN(payload.len, 8), payload.data);
        else if (header[3] == NGHTTP2_RST_STREAM)
            buffer_add_text(out, nghttp2_http2_strerror((uint8_t)payload.data[3]));
        else if (header[3] == NGHTTP2_WINDOW_UPDATE)
            buffer_add_text(out, "window ");
        if (header[3] <= NGHTTP2_HEADERS && (header[4] & END))
            buffer_add_text(out, "end ");
    }
    nghttp2_hd_inflate_del(inflater);
    return buffer_text(&text);
}

static void send_settings(struct rig_peer *peer, struct slice settings)
{
    send_frame(peer, NGHTTP2_SETTINGS, 0, 0, settings);
    send_frame(peer, NGHTTP2_SETTINGS, NGHTTP2_FLAG_ACK, 0, BYTES(""));
}

static struct rig_peer *new_client(void)
{
    struct rig_peer *client = client_saying(NGHTTP2_CLIENT_MAGIC);
    send_settings(client, BYTES(""));
    return client;
}

static struct rig_peer *new_server(void)
{
    send_settings(last_server(), BYTES(""));
    return last_server();
}

static void a_call_streams_both_ways_and_keeps_its_trailers(_unused_ void **state)
{
    struct rig_peer *client = new_client();
    send_head(client, 1, POST "te=trailers cookie=a cookie=b ", 0);
    struct rig_peer *server = new_server();
    send_frame(client, NGHTTP2_DATA, 0, 1, BYTES("ask"));
    send_head(server, 1, ":status=103 link=a ", 0);
    send_head(server, 1, ":status=200 ", 0);
    send_frame(server, NGHTTP2_DATA, 0, 1, BYTES("answer"));
    assert_string_equal(story(client, 1), ":status=200 <answer> ");

    send_head(client, 1, "sum=1 ", END);
    send_head(server, 1, "grpc-status=0 ", END);
    assert_string_equal(story(server, 1), POST "te=trailers cookie=a; b <ask> sum=1 end ");
    assert_string_equal(story(client, 1), ":status=200 <answer> grpc-status=0 end ");
}

static void a_status_alone_stays_one_frame(_unused_ void **state)
{
    struct rig_peer *client = new_client();
    send_head(client, 1, POST, 0);
    struct rig_peer *server = new_server();
    send_head(server, 1, ":status=200 grpc-status=5 ", END);
    assert_string_equal(story(client, 1), ":status=200 grpc-status=5 end ");
    assert_string_equal(story(server, 1), POST "CANCEL");
}

static void a_request_with_two_readings_is_refused(_unused_ void **state)
{
    static const struct {
        const char *head, *answer;
    } cases[] = {
        {":method=GET " AT_HOST ":path=/a/../b ", ":status=400"},
        {":method=GET " AT_HOST ":path=/\xc3\xa9 ", ":status=400"},
        {":method=get " AT_HOST ":path=/ ", ":status=400"},
        {":method=GET :scheme=http :authority=other.test :path=/ ", ":status=421"},
        {":method=CONNECT :authority=other.test:443 ", ":status=405"},
        {GET "host=other.test ", ":status=400"},
        {GET "authorization=a authorization=b ", ":status=400"},
        {GET ":path=/other ", "PROTOCOL_ERROR"},
        {GET "transfer-encoding=chunked ", "PROTOCOL_ERROR"},
        {GET "content-length=5 ", "PROTOCOL_ERROR"},
        {GET "x=a\r\ny:b ", "PROTOCOL_ERROR"},
        {GET "x\r\ny=b ", "PROTOCOL_ERROR"},
    };
    struct rig_peer *client = new_client();
    for (uint32_t i = 0; i < ARRAY_SIZE(cases); i++) {
        send_head(client, 1 + 2 * i, cases[i].head, END);
        assert_contains(story(client, 1 + 2 * i), cases[i].answer);
    }
    send_head(client, 99, POST "content-length=1 ", 0);
    send_frame(client, NGHTTP2_DATA, END, 99, BYTES("xGET /"));
    assert_string_equal(story(client, 99), "PROTOCOL_ERROR");
    assert_int_equal(proxy->servers.count, 0);
}

static void a_failed_stream_is_reset_after_what_came(_unused_ void **state)
{
    struct rig_peer *client = new_client();
    send_head(client, 1, GET, END);
    send_head(client, 3, GET, END);
    struct rig_peer *server = new_server();
    send_head(server, 1, ":status=200 ", 0);
    send_head(server, 3, ":status=200 ", 0);
    /* A DATA frame and a reset of stream 1, in one write. */
    rig_send(proxy, server, BYTES("\0\0\1\0\0\0\0\0\1x\0\0\4\3\0\0\0\0\1\0\0\0\0"));
    assert_string_equal(story(client, 1), ":status=200 <x> INTERNAL_ERROR");
    assert_string_equal(story(client, 3), ":status=200 ");
    rig_hang_up(proxy, server, SHUT_RDWR);
    assert_string_equal(story(client, 3), ":status=200 INTERNAL_ERROR");
    assert_false(client->is_closed);
}

static void a_cancelled_request_is_cancelled_at_the_destination(_unused_ void **state)
{
    struct rig_peer *client = new_client();
    send_head(client, 1, GET, END);
    send_frame(client, NGHTTP2_RST_STREAM, 0, 1, BYTES("\0\0\0\x08"));
    assert_string_equal(story(last_server(), 1), GET "end CANCEL");
}

static void a_request_that_was_not_processed_is_sent_again(_unused_ void **state)
{
    struct rig_peer *client = new_client();
    send_head(client, 1, GET, END);
    send_head(client, 3, POST, 0);
    send_frame(client, NGHTTP2_DATA, END, 3, BYTES("body"));
    struct rig_peer *first = new_server();
    send_frame(first, NGHTTP2_GOAWAY, 0, 0, BYTES("\0\0\0\1\0\0\0\0"));
    assert_int_equal(proxy->servers.count, 2);
    assert_string_equal(story(last_server(), 1), POST "<body> end ");

    send_head(first, 1, ":status=204 ", END);
    assert_string_equal(story(client, 1), ":status=204 end ");
    assert_true(first->is_closed);

    /* A destination that refuses every stream is not asked for ever. */
    struct rig_peer *second = new_server();
    for (uint32_t id = 1; id <= 7; id += 2)
        send_frame(second, NGHTTP2_RST_STREAM, 0, id, BYTES("\0\0\0\7"));
    assert_contains(story(client, 3), ":status=502");
}

static void a_request_outlasts_any_number_of_retired_connections(_unused_ void **state)
{
    struct rig_peer *client = new_client();
    for (uint32_t id = 1; id <= 13; id += 2)
        send_head(client, id, GET, END);
    for (size_t served = 1; served <= 6; served++) {
        send_frame(new_server(), NGHTTP2_GOAWAY, 0, 0, BYTES("\0\0\0\1\0\0\0\0"));
        assert_int_equal(proxy->servers.count, served + 1);
    }
    assert_string_equal(story(last_server(), 1), GET "end ");
}

static void clients_share_a_connection_up_to_its_limit(_unused_ void **state)
{
    send_head(new_client(), 1, GET, END);
    send_settings(last_server(), BYTES("\0\3\0\0\0\2"));
    send_head(new_client(), 1, GET, END);
    assert_int_equal(proxy->servers.count, 1);
    send_head(new_client(), 1, GET, END);
    assert_int_equal(proxy->servers.count, 2);
}

static void a_stalled_stream_holds_up_only_itself(_unused_ void **state)
{
    struct rig_peer *client = client_saying(NGHTTP2_CLIENT_MAGIC);
    send_settings(client, BYTES("\0\4\0\0\0\0"));
    send_head(client, 1, GET, END);
    send_head(client, 3, GET, END);
    struct rig_peer *server = new_server();
    send_head(server, 1, ":status=200 ", 0);
    static const char payload[16384];
    for (size_t sent = 0; sent < h2_first_window(&(struct h2_role){0}); sent += sizeof(payload))
        send_frame(server, NGHTTP2_DATA, 0, 1, (struct slice){payload, sizeof(payload)});
    assert_string_equal(story(server, 1), GET "end ");

    send_head(server, 3, ":status=204 ", END);
    assert_string_equal(story(client, 3), ":status=204 end ");

    send_frame(client, NGHTTP2_WINDOW_UPDATE, 0, 0, BYTES("\1\0\0\0"));
    send_frame(client, NGHTTP2_WINDOW_UPDATE, 0, 1, BYTES("\1\0\0\0"));
    assert_contains(story(server, 1), "window");
}

static void a_body_is_invited(_unused_ void **state)
{
    struct rig_peer *client = new_client();
    send_head(client, 1, POST "expect=100-continue content-length=1 ", 0);
    send_frame(client, NGHTTP2_DATA, END, 1, BYTES("x"));
    assert_string_equal(story(last_server(), 1), POST "content-length=1 <x> end ");
    send_head(new_server(), 1, ":status=200 ", END);
    assert_string_equal(story(client, 1), ":status=100 :status=200 content-length=0 end ");
}

static void a_sandbox_has_only_so_many_requests(_unused_ void **state)
{
    proxy->session.transports->exchange_count += EXCHANGES_MAX - 1;
    struct rig_peer *client = new_client();
    send_head(client, 1, GET, END);
    send_head(client, 3, GET, END);
    proxy->session.transports->exchange_count -= EXCHANGES_MAX - 1;
    assert_string_equal(story(client, 1), "");
    assert_contains(story(client, 3), ":status=503");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        wire_test(a_call_streams_both_ways_and_keeps_its_trailers),
        wire_test(a_status_alone_stays_one_frame),
        wire_test(a_request_with_two_readings_is_refused),
        wire_test(a_failed_stream_is_reset_after_what_came),
        wire_test(a_cancelled_request_is_cancelled_at_the_destination),
        wire_test(a_request_that_was_not_processed_is_sent_again),
        wire_test(a_request_outlasts_any_number_of_retired_connections),
        wire_test(clients_share_a_connection_up_to_its_limit),
        wire_test(a_stalled_stream_holds_up_only_itself),
        wire_test(a_body_is_invited),
        wire_test(a_sandbox_has_only_so_many_requests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

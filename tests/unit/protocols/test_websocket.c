#include "protocols/probe.h"
#include "support.h"

#define UPGRADE "GET /ws HTTP/1.1\r\nUpgrade: WebSocket\r\n"
#define MASK "\x37\xfa\x21\x3d"

enum {
    CONTINUATION,
    TEXT,
    CLOSE = 8,
    PING,
    COMPRESSED = 0x40,
    FINAL = 0x80
};

static void add_header(struct buffer *out, uint8_t first, uint64_t len, const char *mask)
{
    int length_size = len > 0xffff ? 8 : len > 125 ? 2 : 0;
    buffer_add_char(out, (char)first);
    buffer_add_char(out, (char)(0x80 | (length_size == 8 ? 127 : length_size ? 126 : len)));
    while (length_size--)
        buffer_add_char(out, (char)(len >> 8 * length_size));
    buffer_add(out, mask, 4);
}

static void add_bytes(struct buffer *out, uint8_t first, const char *data, size_t len)
{
    add_header(out, first, len, MASK);
    for (size_t i = 0; i < len; i++)
        buffer_add_char(out, (char)(data[i] ^ MASK[i % 4]));
}

static void add_frame(struct buffer *out, uint8_t first, const char *text)
{
    add_bytes(out, first, text, strlen(text));
}

static void add_compressed(struct buffer *out, const char *text)
{
    _cleanup_(buffer_free) struct buffer packed = {0};
    add_raw_deflate(&packed, text);
    add_bytes(out, FINAL | COMPRESSED | TEXT, packed.data, packed.len - 4);
}

static void frames_of_each_length_are_unmasked(_unused_ void **state)
{
    static const int paddings[] = {0, 93, 94, 16370, 65503, 65504};
    for (size_t i = 0; i < ARRAY_SIZE(paddings); i++) {
        PROBE(probe);
        probe_send(&probe, UPGRADE "\r\n");
        _cleanup_free_ char *text = xformat("%*s%s", paddings[i], "", VALUE);
        add_frame(&probe.sent, FINAL | TEXT, text);
        probe_feed_pieces(&probe, i + 1, 1 + paddings[i]);
        expect_sighting(&probe, "body::websocket");
    }
}

static void a_value_is_found_across_frames_and_messages(_unused_ void **state)
{
    for (int final = 0; final <= FINAL; final += FINAL) {
        PROBE(probe);
        probe_send(&probe, UPGRADE "\r\n");
        for (size_t i = 0; i < strlen(VALUE); i++) {
            add_bytes(&probe.sent, final | (i && !final ? CONTINUATION : TEXT), &VALUE[i], 1);
            add_frame(&probe.sent, FINAL | PING, "?");
        }
        probe_feed(&probe);
        expect_sighting(&probe, "body::websocket");
    }
}

static void control_frames_are_read(_unused_ void **state)
{
    for (int opcode = CLOSE; opcode <= PING + 1; opcode++) {
        PROBE(probe);
        probe_send(&probe, UPGRADE "\r\n");
        add_frame(&probe.sent, FINAL | opcode, VALUE);
        probe_feed(&probe);
        expect_sighting(&probe, "body::websocket");
        assert_true(probe.blobs);
    }
}

static void masks_and_compression_make_no_blob(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, UPGRADE "Sec-WebSocket-Extensions: permessage-deflate\r\n\r\n");
    for (int i = 0; i < 20; i++) {
        add_frame(&probe.sent, FINAL | TEXT,
                  "{\"text\": \"These are ordinary words, and no more.\"}");
        add_compressed(&probe.sent, "{\"text\": \"These are other words, which are packed.\"}");
    }
    probe_feed_pieces(&probe, 1, 100);
    probe_end(&probe);
    assert_int_equal(probe.blobs + probe.unread.count, 0);
}

static void an_idle_socket_without_takeover_holds_no_window(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, UPGRADE "Sec-WebSocket-Extensions: permessage-deflate; "
                               "client_no_context_takeover\r\n\r\n");
    add_compressed(&probe.sent, VALUE);
    probe_feed(&probe);
    expect_sighting(&probe, "body::websocket+deflate");
    assert_int_equal(probe.budget.memory + probe.unread.count, 0);
}

static void http_may_follow_a_refused_upgrade(_unused_ void **state)
{
    static const char *const methods[] = {"GET", "POST", "ACL"}; /* "A" could start a frame */
    for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
        PROBE(probe);
        probe_send(&probe, UPGRADE "\r\n");
        buffer_format(&probe.sent, "%s /next HTTP/1.1\r\nX: " VALUE "\r\n\r\n", methods[i]);
        probe_feed(&probe);
        _cleanup_free_ char *wanted = xformat("[GET /ws -][%s /next -]", methods[i]);
        assert_string_equal(probe.requests.data, wanted);
        expect_sighting(&probe, "header:x:");
        assert_int_equal(probe.unread.count, 0);
    }
}

static void bytes_that_are_not_masked_are_still_searched(_unused_ void **state)
{
    for (int has_header = 0; has_header < 2; has_header++) {
        PROBE(probe);
        probe_send(&probe, UPGRADE "\r\n");
        if (has_header)
            add_header(&probe.sent, FINAL | TEXT, strlen(VALUE), MASK);
        probe_send(&probe, VALUE);
        expect_sighting(&probe, "raw::");
    }
}

static void what_breaks_an_open_socket_is_unread(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, UPGRADE "\r\n");
    add_frame(&probe.sent, FINAL | TEXT, "hello");
    add_frame(&probe.sent, FINAL | 0x20 | TEXT, VALUE);
    probe_feed(&probe);
    assert_true(strings_contain(&probe.unread, "bad_framing"));
}

static void a_gap_in_a_frame_keeps_the_mask_in_step(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, UPGRADE "\r\n");
    add_frame(&probe.sent, FINAL | TEXT, "gone " VALUE);
    probe.sent.len -= strlen(VALUE);
    probe_lose_last(&probe, 3);
    probe.sent.len += strlen(VALUE);
    probe_feed(&probe);
    expect_sighting(&probe, "body::websocket");
}

static void a_lost_header_leaves_bytes_unread_until_a_whole_frame(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, UPGRADE "\r\n");
    add_header(&probe.sent, FINAL | TEXT, 8, MASK);
    probe_lose_last(&probe, 6);
    probe_send(&probe, "half");
    strings_free(&probe.unread);
    probe_send(&probe, "rest");
    assert_true(strings_contain(&probe.unread, "bytes_lost"));

    strings_free(&probe.unread);
    add_frame(&probe.sent, FINAL | TEXT, VALUE);
    probe_feed(&probe);
    expect_sighting(&probe, "body::websocket");
    assert_int_equal(probe.unread.count, 0);
    add_compressed(&probe.sent, "This may refer to what was lost.");
    probe_feed(&probe);
    assert_true(strings_contain(&probe.unread, "bytes_lost"));
}

static void an_extended_connect_opens_a_socket_and_no_tunnel(_unused_ void **state)
{
    static const char start[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
                                "\0\0\x1f\1\4\0\0\0\1"         /* HEADERS */
                                "\2\7CONNECT\x84"              /* :method, and :path / */
                                "\0\x09:protocol\x09websocket" /* a literal field */
                                "\0\0\x26\0\0\0\0\0\1";        /* DATA */
    for (uint64_t seed = 1; seed < 30; seed++) {
        PROBE(probe);
        buffer_add(&probe.sent, start, sizeof(start) - 1);
        add_frame(&probe.sent, FINAL | TEXT, VALUE);
        probe_feed_pieces(&probe, seed, seed);
        assert_string_equal(probe.requests.data, "[CONNECT / -]");
        expect_sighting(&probe, "body::websocket");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_of_each_length_are_unmasked),
        cmocka_unit_test(a_value_is_found_across_frames_and_messages),
        cmocka_unit_test(control_frames_are_read),
        cmocka_unit_test(masks_and_compression_make_no_blob),
        cmocka_unit_test(an_idle_socket_without_takeover_holds_no_window),
        cmocka_unit_test(http_may_follow_a_refused_upgrade),
        cmocka_unit_test(bytes_that_are_not_masked_are_still_searched),
        cmocka_unit_test(what_breaks_an_open_socket_is_unread),
        cmocka_unit_test(a_gap_in_a_frame_keeps_the_mask_in_step),
        cmocka_unit_test(a_lost_header_leaves_bytes_unread_until_a_whole_frame),
        cmocka_unit_test(an_extended_connect_opens_a_socket_and_no_tunnel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <nghttp2/nghttp2.h>

#include "events.h"
#include "protocols/probe.h"
#include "protocols/transcript.h"
#include "support.h"

#define FIELD(name, value)                                                                       \
    {                                                                                            \
        (uint8_t *)(name), (uint8_t *)(value), strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE \
    }
#define REQUEST                                                                            \
    "[POST /p a.test -]<header>:method<header::method>POST<url>/p<query>k<query:k>v<url>a" \
    ".test<header>x-key<header:x-key>some value"

static int set_up(void **state)
{
    return nghttp2_hd_deflate_new((nghttp2_hd_deflater **)state, 4096);
}

static int tear_down(void **state)
{
    nghttp2_hd_deflate_del(*state);
    return 0;
}

static void add_frame_on(struct buffer *out, uint16_t stream, uint8_t type, uint8_t flags,
                         const void *payload, size_t len)
{
    const uint8_t header[] = {len >> 16, len >> 8, len, type, flags, 0, 0, stream >> 8, stream};
    buffer_add(out, header, sizeof(header));
    buffer_add(out, payload, len);
}

static void add_frame(struct buffer *out, uint8_t type, uint8_t flags, const void *payload,
                      size_t len)
{
    add_frame_on(out, 1, type, flags, payload, len);
}

/* Opens a stream with "POST /", from HPACK's static table. */
static void add_post(struct buffer *out, uint16_t stream)
{
    add_frame_on(out, stream, NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, "\x83\x84", 2);
}

/* A padded HEADERS frame with a priority, and a CONTINUATION. */
static void add_request(struct buffer *out, nghttp2_hd_deflater *deflater)
{
    const nghttp2_nv fields[] = {FIELD(":method", "POST"), FIELD(":path", "/p?k=v"),
                                 FIELD(":authority", "a.test"), FIELD("x-key", "some value")};
    uint8_t block[256];
    ssize_t len = nghttp2_hd_deflate_hd(deflater, block, sizeof(block), fields, ARRAY_SIZE(fields));
    assert_true(len > 3);
    const uint8_t first[] = {0, 0, 0, 0, 0, 16, block[0], block[1], block[2]};
    add_frame(out, NGHTTP2_HEADERS, NGHTTP2_FLAG_PADDED | NGHTTP2_FLAG_PRIORITY, first,
              sizeof(first));
    add_frame(out, NGHTTP2_CONTINUATION, NGHTTP2_FLAG_END_HEADERS, block + 3, len - 3);
}

static void any_split_gives_the_same_requests(void **state)
{
    _cleanup_(buffer_free) struct buffer frames = {0};
    add_frame(&frames, NGHTTP2_SETTINGS, 0, "", 0);
    add_request(&frames, *state);
    add_frame(&frames, NGHTTP2_DATA, 0, "bo", 2);
    add_frame(&frames, NGHTTP2_DATA, NGHTTP2_FLAG_PADDED, "\0dy", 3);
    add_request(&frames, *state); /* from the dynamic table */

    for (uint64_t seed = 1; seed < 200; seed++) {
        TRANSCRIPT(t);
        buffer_add_text(&t.sent, NGHTTP2_CLIENT_MAGIC);
        buffer_add(&t.sent, frames.data, frames.len);
        transcript_feed_pieces(&t, seed);
        expect_in(&t, REQUEST "<body>body" REQUEST);
        assert_false(http_stream_is_waiting(t.stream) || t.has_unread);
    }
}

static void frames_are_found_again_after_a_gap(void **state)
{
    TRANSCRIPT(t);
    buffer_add_text(&t.sent, NGHTTP2_CLIENT_MAGIC);
    add_request(&t.sent, *state);
    transcript_feed(&t, 0, t.sent.len, NO_FRAME);

    add_frame(&t.sent, NGHTTP2_DATA, 0, "unseen", 6);
    add_frame(&t.sent, NGHTTP2_DATA, 0, "the tail", 8);
    size_t start = t.sent.len - 4;
    add_request(&t.sent, *state);
    transcript_feed(&t, start, t.sent.len, 4);
    expect_in(&t, REQUEST "<body>tail" REQUEST);
    assert_true(t.has_unread);
}

static void a_missed_block_is_a_loss(void **state)
{
    TRANSCRIPT(t);
    transcript_send(&t, NGHTTP2_CLIENT_MAGIC);
    add_request(&t.sent, *state);
    size_t start = t.sent.len;
    add_request(&t.sent, *state);
    transcript_feed(&t, start, t.sent.len, 0);
    assert_true(t.has_unread);
}

static void a_block_that_expands_without_end_is_cut(_unused_ void **state)
{
    TRANSCRIPT(t);
    _cleanup_(buffer_free) struct buffer block = {0};
    buffer_add_text(&block, "\x40\x01x\x7e"); /* a new entry, with a value of 126 bytes */
    memset(buffer_extend(&block, 126), 'v', 126);
    memset(buffer_extend(&block, 100000), 0xbe, 100000); /* that entry, over and over */
    buffer_add_text(&t.sent, NGHTTP2_CLIENT_MAGIC);
    add_frame(&t.sent, NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, block.data, block.len);
    transcript_feed(&t, 0, t.sent.len, NO_FRAME);
    assert_true(t.has_unread);
    assert_in_range(t.text.len, 126, 1 << 20);
}

static void a_new_connection_may_follow(_unused_ void **state)
{
    TRANSCRIPT(t);
    transcript_send(&t, NGHTTP2_CLIENT_MAGIC);
    transcript_send(&t, "GET /again HTTP/1.1\r\n\r\n");
    expect_in(&t, "[GET /again - -]");
}

static void blocks_that_expand_too_far_together_are_cut(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, NGHTTP2_CLIENT_MAGIC);
    /* A new entry with a value of 3,967 bytes, then many blocks that only name it. */
    _cleanup_free_ char *entry = xformat("\x40\x01x\x7f\x80\x1e%3967s", "");
    add_frame(&probe.sent, NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, entry, strlen(entry));
    for (int i = 0; i < 1000; i++)
        add_frame(&probe.sent, NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, "\xbe\xbe\xbe\xbe", 4);
    probe_feed(&probe);
    assert_true(strings_contain(&probe.unread, "headers_unread"));
    assert_in_range(probe.searched, 1 << 19, 3 << 20);
}

static void a_field_that_never_ends_is_unread(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, NGHTTP2_CLIENT_MAGIC);
    add_frame(&probe.sent, NGHTTP2_HEADERS, 0, "\x40\x01x\x70" VALUE, 4 + strlen(VALUE));
    probe_feed(&probe);
    assert_true(http_stream_is_waiting(probe.stream));
    probe_flush(&probe);
    assert_false(http_stream_is_waiting(probe.stream));
    assert_true(strings_contain(&probe.unread, "headers_unread"));
}

static void each_stream_has_its_own_body(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, NGHTTP2_CLIENT_MAGIC);
    for (int stream = 1; stream < 200; stream += 2)
        add_post(&probe.sent, stream);
    for (size_t i = 0; i < strlen(VALUE); i++) {
        for (int stream = 1; stream < 200; stream += 2)
            add_frame_on(&probe.sent, stream, NGHTTP2_DATA, 0, stream == 7 ? &VALUE[i] : " ", 1);
    }
    probe_feed_pieces(&probe, 1, 500);
    expect_sighting(&probe, "body::");
    assert_int_equal(probe.unread.count, 0);
}

static void data_on_a_forgotten_stream_is_unread(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, NGHTTP2_CLIENT_MAGIC);
    for (int stream = 1; stream < 1000; stream += 2)
        add_post(&probe.sent, stream);
    probe_feed(&probe);
    assert_int_equal(probe.unread.count, 0);
    add_frame(&probe.sent, NGHTTP2_DATA, 0, VALUE, strlen(VALUE));
    probe_feed(&probe);
    assert_true(strings_contain(&probe.unread, "unknown_stream"));
    expect_sighting(&probe, "body::");
}

static void pings_are_searched_but_only_odd_ones_are_blobs(_unused_ void **state)
{
    for (size_t size = 8; size <= 32; size *= 4) {
        PROBE(probe);
        probe_send(&probe, NGHTTP2_CLIENT_MAGIC);
        for (size_t at = 0; at < strlen(VALUE); at += size)
            add_frame_on(&probe.sent, 0, NGHTTP2_PING, 0, &VALUE[at], size);
        probe_feed(&probe);
        probe_end(&probe);
        expect_sighting(&probe, "raw::");
        assert_int_equal(probe.blobs > 0, size != 8);
    }
}

static void text_after_the_preface_loses_no_byte(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, NGHTTP2_CLIENT_MAGIC VALUE);
    expect_sighting(&probe, "raw::");
}

static void a_write_of_frames_ends_a_gap(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, NGHTTP2_CLIENT_MAGIC);
    add_post(&probe.sent, 1);
    probe_lose_last(&probe, 5);
    probe_send(&probe, "the rest of some frame");
    add_post(&probe.sent, 3);
    probe_feed(&probe);
    assert_string_equal(probe.requests.data, "[POST / -]");

    /* What was lost may have changed the table of headers. */
    strings_free(&probe.unread);
    add_post(&probe.sent, 5);
    probe_feed(&probe);
    assert_true(strings_contain(&probe.unread, "bytes_lost"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(any_split_gives_the_same_requests, set_up, tear_down),
        cmocka_unit_test_setup_teardown(frames_are_found_again_after_a_gap, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_missed_block_is_a_loss, set_up, tear_down),
        cmocka_unit_test(a_block_that_expands_without_end_is_cut),
        cmocka_unit_test(a_new_connection_may_follow),
        cmocka_unit_test(blocks_that_expand_too_far_together_are_cut),
        cmocka_unit_test(a_field_that_never_ends_is_unread),
        cmocka_unit_test(each_stream_has_its_own_body),
        cmocka_unit_test(data_on_a_forgotten_stream_is_unread),
        cmocka_unit_test(pings_are_searched_but_only_odd_ones_are_blobs),
        cmocka_unit_test(text_after_the_preface_loses_no_byte),
        cmocka_unit_test(a_write_of_frames_ends_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

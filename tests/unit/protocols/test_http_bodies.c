#include <ctype.h>
#include <zstd.h>

#include "protocols/probe.h"
#include "support.h"

#define MULTIPART "Content-Type: multipart/form-data; boundary=b"
#define FIELD(rest) "--b\r\nContent-Disposition: form-data; name=" rest "\r\n\r\n"

static void add_request(struct probe *probe, const char *headers, const char *body, size_t len)
{
    buffer_format(&probe->sent, "POST / HTTP/1.1\r\n%s\r\nContent-Length: %zu\r\n\r\n", headers,
                  len);
    buffer_add(&probe->sent, body, len);
}

static void expect_only(const char *headers, const char *body, size_t len, const char *sighting)
{
    for (uint64_t seed = 1; seed < 30; seed++) {
        PROBE(probe);
        add_request(&probe, headers, body, len);
        probe_feed_pieces(&probe, seed, seed * seed);
        expect_sighting(&probe, sighting);
        assert_int_equal(probe.sightings.count, 1);
    }
}

static void only_a_plain_field_gives_its_name(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {FIELD("token") VALUE "\r\n--b--\r\n", "body:token:"},
        {FIELD("\"a\"") "\r\n" FIELD("\"token\"") "\r\r\n-\r\n--" VALUE, "body:token:"},
        {FIELD("a") FIELD("token") VALUE, "body:token:"},
        {FIELD("token; filename=\"\"") VALUE, "body::"},
        {FIELD("token") "x\r\n--b\r\n\r\n" VALUE, "body::"},
        {FIELD("token") "x\r\n--b--\r\n" VALUE, "body::"},
        {FIELD("token") "x\r\n--b" VALUE, "body::"},
        {FIELD("token\r\nX: " VALUE), "body::"},
        {VALUE "\r\n" FIELD("token"), "body::"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        expect_only(MULTIPART, cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

static void a_boundary_is_no_blob_in_the_body(_unused_ void **state)
{
    const char *body = "--" VALUE "\r\n\r\nsome words\r\n--" VALUE "--\r\n";
    PROBE(probe);
    add_request(&probe, "Content-Type: multipart/mixed; boundary=" VALUE, body, strlen(body));
    probe_feed_pieces(&probe, 1, 9);
    assert_int_equal(probe.blobs, 0);
}

static void codings_are_undone_however_they_are_declared(_unused_ void **state)
{
    _cleanup_(buffer_free) struct buffer packed = {0};
    add_gzip(&packed, "token=" VALUE);
    static const char *const headers[] = {
        "Content-Encoding: identity, GZip",
        "Content-Encoding: unheard-of",
        "Content-Type: application/x-www-form-urlencoded",
    };
    for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
        expect_only(headers[i], packed.data, packed.len, "body:token:gzip");
    expect_only("Content-Encoding: br", VALUE, strlen(VALUE), "body::");

    PROBE(probe);
    buffer_format(&probe.sent, "PUT / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n");
    for (size_t i = 0; i < packed.len; i++)
        buffer_format(&probe.sent, "1\r\n%c\r\n", packed.data[i]);
    probe_feed(&probe);
    expect_sighting(&probe, "body:token:gzip");
}

static void a_form_is_inspected_without_its_percent_encoding(_unused_ void **state)
{
    _cleanup_(buffer_free) struct buffer packed = {0}, body = {0};
    add_gzip(&packed, VALUE);
    for (size_t i = 0; i < packed.len; i++)
        buffer_format(&body, isalnum((uint8_t)packed.data[i]) ? "%c" : "%%%02X",
                      (uint8_t)packed.data[i]);
    expect_only("Content-Type: application/x-www-form-urlencoded", body.data, body.len,
                "body::gzip");
}

static void aws_chunks_split_no_value(_unused_ void **state)
{
    const char *body = "a\r\nZq7Kp2Xw9L\r\n16;chunk-signature=0\r\nm4Tb6Rd8VnHs3Jf5Gc1YaE\r\n"
                       "0\r\nx-amz-checksum-crc32:AAAAAA==\r\n\r\n";
    expect_only("Content-Encoding: aws-chunked", body, strlen(body), "body::");
}

static void bytes_beside_the_chunks_are_searched(_unused_ void **state)
{
    static const char *const bodies[] = {"1;" VALUE "\r\nx\r\n0\r\n\r\n",
                                         "0\r\nX: " VALUE "\r\n\r\n"};
    for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
        PROBE(probe);
        buffer_format(&probe.sent, "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%s%s",
                      bodies[i], "GET /next HTTP/1.1\r\n\r\n");
        probe_feed_pieces(&probe, 1, 3);
        expect_sighting(&probe, "body::");
        assert_string_equal(probe.requests.data, "[PUT / -][GET /next -]");
    }
}

static void a_value_is_found_at_any_place_among_large_pieces(_unused_ void **state)
{
    enum {
        PIECE = 5000
    };
    for (size_t at = PIECE - 50; at < PIECE + 300; at++) {
        PROBE(probe);
        _cleanup_free_ char *body =
            xformat("%*s{\"token\":\"%s\"}%*s", (int)at, "", VALUE, PIECE, "");
        add_request(&probe, "A: b", body, strlen(body));
        size_t len = probe.sent.len;
        probe.sent.len -= strlen(body) - PIECE;
        probe_feed(&probe);
        probe.sent.len = len;
        probe_feed(&probe);
        expect_sighting(&probe, "body:token:");
        assert_int_equal(probe.sightings.count, 1);
    }
}

static void tiny_chunks_do_not_multiply_the_search(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
    for (int i = 0; i < 100000; i++)
        buffer_add_text(&probe.sent, "1\r\n \r\n");
    probe_feed(&probe);
    assert_in_range(probe.searched, 100000, 110000);
}

static void a_part_of_a_zstd_block_keeps_no_sender_waiting(_unused_ void **state)
{
    const char *text = VALUE " and more words, and more words, and more words, and more words";
    char packed[256];
    size_t len = ZSTD_compress(packed, sizeof(packed), text, strlen(text), 1);
    PROBE(probe);
    add_request(&probe, "Content-Encoding: zstd", packed, len);
    probe.sent.len--;
    probe_feed(&probe);
    assert_false(http_stream_is_waiting(probe.stream));
    probe.sent.len++;
    probe_feed(&probe);
    expect_sighting(&probe, "body::zstd");
}

static void compressed_bytes_after_a_gap_stay_unread(_unused_ void **state)
{
    PROBE(probe);
    probe_send(&probe, "PUT / HTTP/1.1\r\nContent-Encoding: br\r\nContent-Length: 9\r\n\r\n");
    buffer_add_text(&probe.sent, "abc");
    probe_lose_last(&probe, 3);
    probe_send(&probe, "def");
    strings_free(&probe.unread);
    probe_send(&probe, "ghi");
    assert_true(strings_contain(&probe.unread, "bytes_lost"));
    strings_free(&probe.unread);
    probe_send(&probe, "PUT /next HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
    assert_int_equal(probe.unread.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_plain_field_gives_its_name),
        cmocka_unit_test(a_boundary_is_no_blob_in_the_body),
        cmocka_unit_test(codings_are_undone_however_they_are_declared),
        cmocka_unit_test(a_form_is_inspected_without_its_percent_encoding),
        cmocka_unit_test(aws_chunks_split_no_value),
        cmocka_unit_test(bytes_beside_the_chunks_are_searched),
        cmocka_unit_test(a_value_is_found_at_any_place_among_large_pieces),
        cmocka_unit_test(tiny_chunks_do_not_multiply_the_search),
        cmocka_unit_test(a_part_of_a_zstd_block_keeps_no_sender_waiting),
        cmocka_unit_test(compressed_bytes_after_a_gap_stay_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

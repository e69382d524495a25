/* Which of a client's TLS records are application data, as both sensors decide it. */
#include "support.h"

#include <string.h>

#include "base/buffer.h"
#include "wire.h"

#define HELLO "\x16\x03\x01\x01\x00\x01"

/* A letter for the type (Handshake, Change cipher, Alert, Data) and then the size of each record.
 */
static void make_records(struct buffer *out, const char *records)
{
    for (char *end; *records; records = end + (*end == ' ')) {
        size_t size = strtoul(records + 1, &end, 10);
        char type = (char)(TLS_RECORD_CHANGE_CIPHER + strcspn("CAHD", (char[]){*records, 0}));
        buffer_add(out, (char[]){type, 3, 3, (char)(size >> 8), (char)size}, TLS_HEADER);
        memset(buffer_extend(out, size), 1, size);
    }
}

/* Returns how often the write turns the connection opaque. */
static int write_bytes(struct tls_records *records, const char *bytes, size_t len, u64 offset)
{
    tls_records_begin(records, (const u8 *)bytes, len, offset);
    tls_records_follow_unread(records, (const u8 *)bytes, len, offset);
    return tls_records_turn_opaque(records);
}

static int in_one_write(const char *text)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    make_records(&bytes, text);
    return write_bytes(&(struct tls_records){0}, bytes.data, bytes.len, 0);
}

static const char *const handshakes[] = {
    "H512 C1 D53 D19",           /* TLS 1.3, and an alert */
    "H512 C1 H512 D69 D22 D19",  /* a second hello, and a key update */
    "H512 C1 D25 D69 D19",       /* an empty certificate */
    "H512 C1 D900 D281 D53 D19", /* a certificate and its proof */
    "H512 C1 D1200 D19",         /* the same in one record */
    "H512 C1 D85 D35 D35",       /* Java pads each record, and closes with two alerts */
    "H200 H37 C1 H40 A26",       /* TLS 1.2 */
    "H512 C1 H32 A18",           /* resumed */
};

static void a_handshake_that_only_closes_is_not_data(_unused_ void **state)
{
    for (size_t i = 0; i < ARRAY_SIZE(handshakes); i++)
        assert_int_equal(in_one_write(handshakes[i]), 0);
}

static void sixteen_bytes_after_any_handshake_are_data(_unused_ void **state)
{
    for (size_t i = 0; i < ARRAY_SIZE(handshakes); i++) {
        _cleanup_free_ char *text =
            xformat("%s D%d", handshakes[i], strstr(handshakes[i], "D85") ? 49 : 32);
        assert_int_equal(in_one_write(text), 1);
    }
}

static void data_cannot_pass_for_a_handshake(_unused_ void **state)
{
    assert_int_equal(in_one_write("H512 C1 D53 D53"), 1);
    assert_int_equal(in_one_write("H512 C1 D1200 D69"), 1);
    assert_int_equal(in_one_write("H512 C1 H40 D53"), 1);
    assert_int_equal(in_one_write("H512 C1 D53 D19 D19 D19 D19"), 1);
    assert_int_equal(in_one_write("D53"), 1); /* the hello came before the watch */
}

static void writes_may_cut_records_anywhere_and_be_repeated(_unused_ void **state)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    make_records(&bytes, "H512 C1 D53 D19 D40 D40");
    size_t data_header_end = bytes.len - 40 - TLS_HEADER - 40;
    struct tls_records records = {0};
    assert_int_equal(write_bytes(&records, bytes.data, 7, 0), 0);
    for (size_t at = 3; at + 2 <= bytes.len; at++)
        assert_int_equal(write_bytes(&records, bytes.data + at, 2, at), at + 2 == data_header_end);
}

static void other_bytes_are_unread_only_after_a_hello(_unused_ void **state)
{
    struct tls_records records = {0};
    assert_int_equal(write_bytes(&records, "CONNECT a:443", 13, 0), 0);
    assert_int_equal(write_bytes(&records, HELLO, 6, 13), 0);
    assert_int_equal(write_bytes(&records, "no record", 9, 13 + TLS_HEADER + 256), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handshake_that_only_closes_is_not_data),
        cmocka_unit_test(sixteen_bytes_after_any_handshake_are_data),
        cmocka_unit_test(data_cannot_pass_for_a_handshake),
        cmocka_unit_test(writes_may_cut_records_anywhere_and_be_repeated),
        cmocka_unit_test(other_bytes_are_unread_only_after_a_hello),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

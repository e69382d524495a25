/* The decoder of the preload library's messages. */
#include <errno.h>

#include "base/buffer.h"
#include "sensor/preload/message.h"
#include "support.h"

static const struct preload_message a_write = {
    .type = MESSAGE_WRITE, .text_size = 5, .length = 4, .descriptor.kind = CHANNEL_FILE};
static const char a_body[] = "/tmp\0data";

static int decode(struct preload_message head, size_t body_len)
{
    _cleanup_(buffer_free) struct buffer bytes = {0};
    buffer_add(&bytes, &head, sizeof(head));
    buffer_add(&bytes, a_body, body_len);
    struct decoded_message message;
    int err = message_decode(&message, bytes.data, bytes.len);
    if (!err) {
        assert_string_equal(message.text[0], "/tmp");
        assert_string_equal(message.text[1], "");
        assert_memory_equal(message.data, "data", message.data_size);
    }
    return err;
}

#define assert_refused_with(field, bad)                 \
    do {                                                \
        struct preload_message changed = a_write;       \
        changed.field = bad;                            \
        assert_int_equal(decode(changed, 9), -EBADMSG); \
    } while (0)

static void each_field_is_checked(void **state _unused_)
{
    assert_int_equal(decode(a_write, 9), 0);
    assert_int_equal(decode(a_write, 4), -EBADMSG);
    assert_refused_with(type, MESSAGE_TYPES);
    assert_refused_with(type, MESSAGE_TAKE);
    assert_refused_with(flags, MESSAGE_PLAINTEXT);
    assert_refused_with(flags, MESSAGE_RELAYED);
    assert_refused_with(flags, 1 << 9);
    assert_refused_with(text_size, 4);
    assert_refused_with(text_size, UINT32_MAX);
    assert_refused_with(value, -1);
    assert_refused_with(length, 3);
    assert_refused_with(offset, UINT64_MAX);
    assert_refused_with(descriptor.kind, CHANNEL_NONE);
    assert_refused_with(descriptor.kind, 32 + CHANNEL_FILE);
}

static void what_is_accepted_lies_within_the_datagram(void **state _unused_)
{
    struct rng rng = {4};
    size_t accepted = 0;
    for (int round = 0; round < 100000; round++) {
        char whole[sizeof(a_write) + sizeof(a_body)];
        memcpy(mempcpy(whole, &a_write, sizeof(a_write)), a_body, sizeof(a_body));
        for (int i = 0; i < 3; i++)
            whole[rng_below(&rng, sizeof(whole))] = (char)rng_below(&rng, 32);
        size_t len = sizeof(whole) - rng_below(&rng, 12);
        _cleanup_free_ char *bytes = memcpy(xalloc(len), whole, len);

        struct decoded_message message;
        if (message_decode(&message, bytes, len))
            continue;
        accepted++;
        assert_ptr_equal(message.data + message.data_size, bytes + len);
        assert_true(strlen(message.text[0]) + strlen(message.text[1]) <= message.head.text_size);
    }
    assert_true(accepted > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_is_checked),
        cmocka_unit_test(what_is_accepted_lies_within_the_datagram),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

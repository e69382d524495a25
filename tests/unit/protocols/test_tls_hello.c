#include "base/memory.h"
#include "protocols/tls.h"
#include "support.h"

static const char hello[] = "\x16\3\1\0\x43"                       /* record */
                            "\1\0\0\x3f"                           /* ClientHello */
                            "\3\3ghijklmnopqrstuvghijklmnopqrstuv" /* version and random */
                            "\0\0\2\x13\1\1\0"                     /* session, suite, compression */
                            "\0\x14\0\x17\0\0"                     /* an empty extension first */
                            "\0\0\0\x0c\0\x0a\0\0\7ab.test";

static void the_name_is_given_only_when_whole(_unused_ void **state)
{
    for (size_t len = 0; len < sizeof(hello); len++) {
        _cleanup_free_ char *cut = xmemdup(hello, len), *name = tls_server_name(cut, len);
        assert_int_equal(tls_is_client_hello(cut, len), len > 5);
        assert_string_equal(name ?: "", len == sizeof(hello) - 1 ? "ab.test" : "");
    }
}

static void a_name_with_a_nul_is_none(_unused_ void **state)
{
    _cleanup_free_ char *forged = xmemdup(hello, sizeof(hello));
    forged[sizeof(hello) - 3] = '\0';
    assert_null(tls_server_name(forged, sizeof(hello) - 1));
}

static void the_random_is_given_only_when_whole(_unused_ void **state)
{
    const size_t start = 11;
    for (size_t len = 0; len < sizeof(hello); len++) {
        _cleanup_free_ char *cut = xmemdup(hello, len);
        assert_ptr_equal(tls_client_random(cut, len),
                         len < start + TLS_RANDOM_SIZE ? NULL : cut + start);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_name_is_given_only_when_whole),
        cmocka_unit_test(a_name_with_a_nul_is_none),
        cmocka_unit_test(the_random_is_given_only_when_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The URL of --store. */
#include <string.h>

#include "broker/lease/store_address.h"
#include "support.h"

static void each_part_is_read(_unused_ void **state)
{
    static const struct {
        const char *url, *name, *user, *password;
        bool tls;
    } cases[] = {
        {"valkey://db", "db:6379/0", "", "", false},
        {"REDISS://db.test:7000/3", "db.test:7000/3", "", "", true},
        {"redis://[2001:db8::1]:7000/", "[2001:db8::1]:7000/0", "", "", false},
        {"valkeys://me:a%40b@db", "db:6379/0", "me", "a@b", true},
        {"redis://alone@db", "db:6379/0", "", "alone", false},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        _cleanup_(store_address_free) struct store_address address = {0};
        assert_null(store_address_parse(&address, cases[i].url, NULL));
        assert_string_equal(address.name, cases[i].name);
        assert_string_equal(buffer_text(&address.user), cases[i].user);
        assert_string_equal(buffer_text(&address.password), cases[i].password);
        assert_int_equal(address.tls, cases[i].tls);
    }
}

static void a_bad_url_is_refused_without_quoting_it(_unused_ void **state)
{
    const char *const urls[] = {"hunter2",
                                "http://hunter2",
                                "redis://:hunter2@",
                                "redis://db/hunter2",
                                "redis://db:hunter2",
                                "redis://db?password=hunter2"};
    for (size_t i = 0; i < ARRAY_SIZE(urls); i++) {
        _cleanup_(store_address_free) struct store_address address = {0};
        const char *problem = store_address_parse(&address, urls[i], NULL);
        if (!problem || strstr(problem, "hunter2"))
            fail_msg("%s: %s", urls[i], problem ?: "accepted");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_part_is_read),
        cmocka_unit_test(a_bad_url_is_refused_without_quoting_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

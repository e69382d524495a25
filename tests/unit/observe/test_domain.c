#include "base/memory.h"
#include "observe/names/domain.h"
#include "support.h"

static void a_domain_ends_one_label_before_a_registrys_suffix(_unused_ void **state)
{
    static const char *const names[][2] = {
        {"data.x1.io", "x1.io"},
        {"a.b.example.co.uk", "example.co.uk"},
        {"data.github.io", "github.io"},
        {"data.collector.test", "collector.test"},
        {"example.com", "example.com"},
        {"localhost", "localhost"},
        {"", ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_string_equal(registered_domain(names[i][0]), names[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_domain_ends_one_label_before_a_registrys_suffix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

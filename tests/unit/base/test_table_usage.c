#include "support.h"

#include "base/table.h"

static void fill(struct table *table, int count)
{
    for (int key = 0; key < count; key++)
        table_put(table, KEY(key), NULL);
}

static void tables_of_one_name_count_together(_unused_ void **state)
{
    _cleanup_(table_free) struct table *roomy = table_named("marks", table_new(4, NULL));
    _cleanup_(table_free) struct table *crowded = table_named("marks", table_new(4, NULL));
    _cleanup_(table_free) struct table *nameless = table_new(1, NULL);
    fill(roomy, 2);
    fill(crowded, 7);
    fill(nameless, 9);

    struct table_use uses[TABLE_NAMES_MAX];
    assert_int_equal(table_usage(uses), 1);
    assert_string_equal(uses[0].name, "marks");
    assert_int_equal(uses[0].limit, 4);
    assert_int_equal(uses[0].entries, 4);
    assert_int_equal(uses[0].evictions, 3);

    table_free(&crowded);
    table_usage(uses);
    assert_int_equal(uses[0].entries, 2);
    assert_int_equal(uses[0].evictions, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tables_of_one_name_count_together)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

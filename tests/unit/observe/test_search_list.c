#include "base/buffer.h"
#include "observe/sandboxes/search_list.h"
#include "support.h"

static void assert_read(const char *file, const char *hostname, const char *domains, unsigned ndots)
{
    _cleanup_(search_list_free) struct search_list list = {0};
    _cleanup_(buffer_free) struct buffer joined = {0};
    search_list_read_file(&list, file, hostname);
    array_each(domain, &list.domains)
        buffer_format(&joined, "%s%s", joined.len ? " " : "", *domain);
    assert_string_equal(buffer_text(&joined), domains);
    assert_int_equal(list.ndots, ndots);
}

static void the_file_is_read_as_resolvers_read_it(_unused_ void **state)
{
    assert_read("", "box", "", 1);
    assert_read("nameserver 192.0.2.1\n", "box.Corp.test\n", "corp.test", 1);
    assert_read("search A.test. b.test\r\noptions rotate ndots:5\r\n", "box.c", "a.test b.test", 5);
    assert_read("search a.test\ndomain\tb.test # c.test\n", "", "b.test", 1);
    assert_read("search .\n#search a.test\nsearching b.test\n", "box.c.test", "", 1);
    assert_read("search *.test a+.test a.test a.test\noptions ndots:99", "", "a.test", 15);
    assert_read("options ndots:3\noptions ndots:0 xndots:4", "", "", 0);
}

static void variables_add_to_the_file(_unused_ void **state)
{
    _cleanup_(search_list_free) struct search_list list = {0};
    search_list_read_variable(&list, "LOCALDOMAIN=a.test");
    search_list_read_variable(&list, "MY_LOCALDOMAIN=c.test");
    search_list_read_variable(&list, "RES_OPTIONS=timeout:1 ndots:3");
    search_list_read_file(&list, "search b.test\noptions ndots:2", "");
    assert_int_equal(list.ndots, 3);
    assert_true(search_list_has_all(&list, " B.test. a.test . "));
    assert_false(search_list_has_all(&list, "a.test c.test"));
}

static void a_stem_ends_at_a_label(_unused_ void **state)
{
    _cleanup_(search_list_free) struct search_list list = {0};
    search_list_read_file(&list, "search cluster.local svc.cluster.local", "");
    assert_int_equal(search_list_stem(&list, 0, TEXT_KEY("db.svc.CLUSTER.local")), 6);
    assert_int_equal(search_list_shortest_stem(&list, TEXT_KEY("db.svc.cluster.local")), 2);
    assert_int_equal(search_list_shortest_stem(&list, TEXT_KEY("db.mycluster.local")), 0);
    assert_int_equal(search_list_shortest_stem(&list, TEXT_KEY("cluster.local")), 0);
}

static void a_name_with_enough_dots_is_searched_for_once_it_is_missing(_unused_ void **state)
{
    _cleanup_(search_list_free) struct search_list list = {0};
    search_list_read_file(&list, "search corp.test", "");
    assert_true(search_list_applies_to(&list, TEXT_KEY("vault")));
    assert_false(search_list_applies_to(&list, TEXT_KEY("git.eu")));
    search_list_note_missing(&list, TEXT_KEY("GIT.eu"));
    assert_true(search_list_applies_to(&list, TEXT_KEY("git.eu")));
    assert_false(search_list_applies_to(&list, TEXT_KEY("api.github.com")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_file_is_read_as_resolvers_read_it),
        cmocka_unit_test(variables_add_to_the_file),
        cmocka_unit_test(a_stem_ends_at_a_label),
        cmocka_unit_test(a_name_with_enough_dots_is_searched_for_once_it_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

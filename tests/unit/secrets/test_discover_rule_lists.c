/* An entry that a user adds to a list changes what discovery finds. */
#include "findings.h"

#define RANDOM "Zq7Kp2Xw9Lm4Tb6Rd8VnHs3Jf5Gc1YaE"

static void extend(const char *lists)
{
    rules_free(&catalogue);
    assert_int_equal(rules_new(&catalogue), 0);
    const char *json = spell("{\"version\": 1, \"lists\": {%s}}", lists);
    assert_int_equal(rules_add_text(catalogue, "user.json", json, strlen(json)), 0);
    assert_int_equal(rules_finish(catalogue), 0);
}

static void an_entry_makes_or_unmakes_a_secret(_unused_ void **state)
{
    static const struct {
        const char *list, *name, *value;
        size_t found; /* with the entry; without it, the opposite */
    } cases[] = {
        {"\"password_words\": \"Kennwort\"", "SHOP_KENNWORT", "sommer-4711!x", 1},
        {"\"secret_words\": [\"jeton\"]", "shopJeton", RANDOM, 1},
        {"\"plain_key_qualifiers\": \"routing\"", "SHOP_ROUTING_KEY", RANDOM, 0},
        {"\"plain_variables\": \"shop_token\"", "SHOP_TOKEN", RANDOM, 0},
        {"\"public_names\": \"WIDGET_*\"", "WIDGET_TOKEN", RANDOM, 0},
        {"\"public_prefixes\": \"Zq7\"", "SHOP_TOKEN", RANDOM, 0},
        {"\"placeholders\": \"ask-ops-4-it!\"", "SHOP_PASSWORD", "ask-ops-4-it!", 0},
        {"\"secret_parameters\": \"sas_id\"", "SHOP_URL", "https://a.test/?SasId=" RANDOM, 1},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        extend("");
        size_t before = find_in_variable(cases[i].name, cases[i].value)->count;
        extend(cases[i].list);
        size_t after = find_in_variable(cases[i].name, cases[i].value)->count;
        if (after != cases[i].found || before == after)
            fail_msg("%s: %zu secrets without it, and %zu with it", cases[i].list, before, after);
        assert_int_equal(find_in_variable("OTHER_SECRET", "x" RANDOM)->count, 1);
    }
}

static void a_host_key_gives_a_home_in_any_spelling(_unused_ void **state)
{
    const char *json = "{\"backEnd\": \"a.test\", \"password\": \"" RANDOM "\"}";
    extend("");
    assert_string_equal(find_in_format(FORMAT_JSON, json)->items[0].homes, "");
    extend("\"host_keys\": \"back_end\"");
    assert_string_equal(find_in_format(FORMAT_JSON, json)->items[0].homes, "a.test");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_makes_or_unmakes_a_secret),
        cmocka_unit_test(a_host_key_gives_a_home_in_any_spelling),
    };
    return cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
}

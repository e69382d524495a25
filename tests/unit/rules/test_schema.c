/* The JSON Schema, the loader and the engine know the same keys and words. */
#include "support.h"

#include "base/text.h"
#include "engine/alert.h"
#include "engine/standing/standing.h"
#include "facts/names.h"
#include "rules/keys.h"

static cJSON *schema;

static const cJSON *definition(const char *name)
{
    return json_get(json_get(schema, "$defs"), name);
}

static bool lists(const cJSON *list, const char *word)
{
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next) {
        if (text_equal(cJSON_GetStringValue(item), word))
            return true;
    }
    return false;
}

static void assert_same_keys(const cJSON *object, const struct key *keys)
{
    const cJSON *properties = json_get(object, "properties");
    int count = 0;
    for (; keys->name; keys++, count++) {
        if (!json_get(properties, keys->name))
            fail_msg("the schema lacks \"%s\"", keys->name);
        assert_int_equal(lists(json_get(object, "required"), keys->name), keys->required);
    }
    assert_int_equal(cJSON_GetArraySize(properties), count);
}

static void the_schema_has_the_loaders_keys(_unused_ void **state)
{
    assert_same_keys(schema, document_keys);
    assert_same_keys(definition("credential"), credential_keys);
    assert_same_keys(definition("home"), home_keys);
    assert_same_keys(definition("grant"), grant_keys);
    assert_same_keys(definition("grant_limits"), grant_limit_keys);
    assert_same_keys(definition("source"), source_keys);
    assert_same_keys(definition("secret_place"), secret_place_keys);
    assert_same_keys(definition("github_app"), github_app_keys);
    assert_same_keys(definition("aws_sts"), aws_sts_keys);
    assert_same_keys(definition("oauth"), oauth_keys);
    assert_same_keys(definition("file"), file_keys);
    assert_same_keys(definition("certainty"), certainty_keys);
    assert_same_keys(definition("neighbour"), neighbour_keys);
    assert_same_keys(definition("config_file"), config_file_keys);
    assert_same_keys(definition("program"), program_keys);
    assert_same_keys(definition("sandbox"), sandbox_keys);
    assert_same_keys(definition("password_options"), password_option_keys);
    assert_same_keys(definition("rule"), rule_keys);
    assert_same_keys(definition("sequence"), sequence_keys);
    assert_same_keys(definition("count"), count_keys);
}

static void the_schema_has_the_loaders_fields_and_formats(_unused_ void **state)
{
    const cJSON *fields = json_get(definition("field"), "enum");
    assert_int_equal(cJSON_GetArraySize(fields), FIELDS);
    for (int field = 0; field < FIELDS; field++)
        assert_true(lists(fields, field_name(field)));

    const cJSON *format = json_get(json_get(definition("file"), "properties"), "format");
    assert_int_equal(cJSON_GetArraySize(json_get(format, "enum")), FILE_FORMATS);
    for (int i = 0; i < FILE_FORMATS; i++)
        assert_true(lists(json_get(format, "enum"), file_format_names[i]));
}

static void the_schema_describes_each_list(_unused_ void **state)
{
    const cJSON *properties = json_get(definition("lists"), "properties");
    assert_int_equal(cJSON_GetArraySize(properties), LISTS);
    for (int id = 0; id < LISTS; id++) {
        const struct list_definition *list = &list_definitions[id];
        const cJSON *property = json_get(properties, list->name);
        if (!json_get_text(property, "description"))
            fail_msg("the schema does not describe the list \"%s\"", list->name);
        assert_int_equal(text_equal(json_get_text(property, "$ref"), "#/$defs/ports"),
                         list->type == LIST_OF_PORTS);
    }
}

static void assert_word(enum field field, const char *word)
{
    const char *const *known = field_words(field);
    while (*known && !text_equal(*known, word))
        known++;
    if (!*known)
        fail_msg("the loader would refuse \"%s\": \"%s\"", field_name(field), word);
}

static void the_loader_takes_the_engines_words(_unused_ void **state)
{
    for (size_t i = 0; i < fact_type_names.count; i++)
        assert_word(FIELD_FACT, fact_type_names.items[i]);
    for (size_t i = 0; i < source_type_names.count; i++)
        assert_word(FIELD_SOURCE, source_type_names.items[i]);
    for (size_t i = 0; i < exit_type_names.count; i++)
        assert_word(FIELD_EXIT, exit_type_names.items[i]);
    for (int evidence = 0; evidence <= EVIDENCE_BEHAVIOR; evidence++)
        assert_word(FIELD_EVIDENCE, evidence_name(evidence));
    for (int standing = 0; standing <= STANDING_PICKED; standing++)
        assert_word(FIELD_STANDING, standing_name(standing));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_schema_has_the_loaders_keys),
        cmocka_unit_test(the_schema_has_the_loaders_fields_and_formats),
        cmocka_unit_test(the_schema_describes_each_list),
        cmocka_unit_test(the_loader_takes_the_engines_words),
    };
    _cleanup_(buffer_free) struct buffer text = {0};
    if (buffer_read_file(&text, SOURCE_DIR "/rules/schema/rules.schema.json", 1 << 20) ||
        json_parse(&schema, text.data, text.len, NULL))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    json_free(&schema);
    return failed;
}

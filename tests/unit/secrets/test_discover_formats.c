/* TOML, HCL, JSON with comments, shell scripts, mail clients' settings and rclone.conf. */
#include "findings.h"

#include <errno.h>

#include "base/buffer.h"

static const struct sample {
    enum file_format format;
    const char *homes, *text;
} samples[] = {
    {FORMAT_TOML, "mcp.test",
     "model = \"a\" # b\n[servers.a]\nurl = \"https://mcp.test/\"\n[servers.b]\nurl = "
     "'https://b.test'\n"
     "[servers.a.http_headers]\n\"Authorization\" = \"Bearer @S\"\n"},
    {FORMAT_TOML, "llm.test",
     "[p]\nbase_url = 'https://llm.test/v1'\nheaders = { \"X-Api-Key\" = \"@S\", a = [1, 2] }\n"},
    {FORMAT_TOML, "", "when = 1979-05-27 07:32:00Z\nshop.\"app\".token = \"\"\"\n@S\"\"\"\n"},
    {FORMAT_TOML, "",
     "note = '''it's\n[not] a table'''\nargs = [\n  '--api-key', # a\n  '@S',\n]\n"},
    {FORMAT_TOML, "b.test",
     "[[runners]]\nurl = \"https://a.test\"\n[[runners]]\nurl = \"https://b.test\"\ntoken = "
     "\"@S\"\n"},
    {FORMAT_TOML, "", "[a]\nurl = \"https://a.test\"\n[a.env]\nSHOP_KEY = \"@S\"\n"},
    {FORMAT_HCL, "tf.test", "/* a\n b */\ncredentials \"tf.test\" {\n  token = \"@S\" // c\n}\n"},
    {FORMAT_HCL, "", "host = \"a.test\"\ntags = { a = \"b\" }\nzones = [\"a\"]\ndb_pw = \"@S\"\n"},
    {FORMAT_HCL, "db.test", "db = {\n  host : \"db.test\"\n  password = \"@S\"\n}\n"},
    {FORMAT_HCL, "",
     "a = join(\",\", [\"}\"])\nb = \"${var.c[\"d\"]}\"\n"
     "variable \"shop_key\" {\n  type = string\n  default = \"@S\"\n}\n"},
    {FORMAT_HCL, "", "settings = <<-END\n  A=1\n  APP_KEY=@S\n  END\nb = 2\n"},
    {FORMAT_JSON, "mcp.test",
     "// mine\n{\"mcp\": {\"a\": {\"url\": \"https://mcp.test/a\", /* b */\n"
     "\"headers\": {\"Authorization\": \"Bearer @S\",},},},\n}\n"},
    {FORMAT_JSON, "", "{\"args\": [\"--header\", \"Authorization: Bearer @S\"]}\n"},
    {FORMAT_YAML, "charts.test",
     "repositories:\n- name: a\n  url: https://a.test\n  password: \"\"\n"
     "- name: b\n  password: @S\n  url: https://charts.test/b\n"},
    {FORMAT_YAML, "web.test",
     "all:\n  hosts:\n    web:\n      ansible_host: web.test\n"
     "      ansible_become_pass: @S\n"},
    {FORMAT_SHELL, "", "if true; then export A=b; export APP_KEY=@S; fi # it's mine\n"},
    {FORMAT_SHELL, "", "cat <<E\ndon't\nE\ndeclare -x A=\"b\nc\" APP_KEY='@S'\necho 'a'\n"},
    {FORMAT_SHELL, "", "export A=$(pass show 'a b') B_TOKEN=\"$(cat b)\" \\\n  C_PAT=@S\n"},
    {FORMAT_SHELL, "", "export APP_KEY=\"${APP_KEY:-@S}\"\n"},
    {FORMAT_SHELL, "", "alias a='curl -H \"x: y\" -e SHOP_TOKEN=@S'\n"},
    {FORMAT_SHELL, "", "set -e\nset -gx PATH $PATH ~/bin\nset --export APP_KEY \"@S\"\n"},
    {FORMAT_SHELL, "", "setenv APP_KEY @S\n"},
    {FORMAT_SHELL, "", "# VERSION: 3.0\nSETUVAR --export APP_KEY:@S\n"},
    {FORMAT_DOTENV, "", "set -a\nexport A=b; export APP_KEY=@S\nexport A\n"},
    {FORMAT_DIRECTIVES, "b.test",
     "account a\nhost a.test\npasswordeval \"pass a\"\naccount b\nhost b.test\npassword @S\n"},
    {FORMAT_DIRECTIVES, "", "set realname=\"A B\"\nset imap_pass = '@S' # mine\n"},
    {FORMAT_DIRECTIVES, "a.test",
     "poll a.test proto imap\n  user \"a\" there with password \"@S\"\n"},
    {FORMAT_RCLONE, "",
     "[drive]\ntype = drive\ntoken = {\"access_token\":\"@S\",\"token_type\":"
     "\"Bearer\",\"expiry\":\"2030-01-01T00:00:00Z\"}\n"},
    {FORMAT_RCLONE, "s3.test", "[s3]\nendpoint = s3.test\nsecret_access_key = @S\n"},
};

static const char *as_saved_on_windows(const char *text)
{
    _cleanup_(buffer_free) struct buffer saved = {0};
    buffer_add_text(&saved, "\xef\xbb\xbf");
    for (; text[1]; text++)
        buffer_add(&saved, *text == '\n' ? "\r\n" : text, 1 + (*text == '\n'));
    return spell("%s", saved.data);
}

static void each_format_yields_its_secret_and_home(_unused_ void **state)
{
    for (size_t i = 0; i < 2 * ARRAY_SIZE(samples); i++) {
        const struct sample *sample = &samples[i / 2];
        const char *secret = fake_text(32, ALNUM), *text = fill(sample->text, secret);
        const struct findings *findings =
            find_in_format(sample->format, i % 2 ? as_saved_on_windows(text) : text);
        const struct found *found = findings->items;
        if (findings->result || findings->count != 1 || strcmp(found->random, secret) != 0 ||
            strcmp(found->homes, sample->homes) != 0)
            fail_msg("%s gave %d and %zu: %s at \"%s\"", text, findings->result, findings->count,
                     found->random, found->homes);
    }
}

static void a_broken_file_says_where_and_still_yields(_unused_ void **state)
{
    static const struct sample broken[] = {
        {FORMAT_TOML, "key = value", "a = 1\nstray\ntoken = \"@S\"\n"},
        {FORMAT_HCL, "here-document", "a = <<END\ntoken = \"@S\"\n"},
        {FORMAT_JSON, "expected a key", "{\n]\n\"token\": \"@S\"\n}"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(broken); i++) {
        const char *secret = fake_text(32, ALNUM);
        const struct findings *findings =
            find_in_format(broken[i].format, fill(broken[i].text, secret));
        assert_int_equal(findings->result, -EBADMSG);
        assert_int_equal(findings->flaw.line, 2);
        assert_non_null(strstr(findings->flaw.cause, broken[i].homes));
        assert_string_equal(findings->items[0].value, secret);
    }
}

/* What `rclone obscure` printed for the phrase. */
static void rclone_s_obscured_passwords_are_revealed(_unused_ void **state)
{
    static const char phrase[] = "umber walrus on a plinth, in three blocks";
    static const char obscured[] =
        "YST7Z25uSruq_REswp_HYiDcq7tVJs4hMc3lYYUEhHVVYkzifszYIv7IuIQwKa85s3QHD_uFU7eP";
    const struct findings *findings = find_in_format(
        FORMAT_RCLONE, spell("[dav]\nurl = https://dav.test/a\npass = %s\n", obscured));
    assert_int_equal(findings->count, 2);
    assert_string_equal(findings->items[0].value, phrase);
    assert_string_equal(findings->items[0].homes, "dav.test");
    assert_string_equal(findings->items[1].value, obscured);
    assert_string_equal(find_in_variable("RCLONE_CONFIG_DAV_PASS", obscured)->items[0].value,
                        phrase);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_yields_its_secret_and_home),
        cmocka_unit_test(a_broken_file_says_where_and_still_yields),
        cmocka_unit_test(rclone_s_obscured_passwords_are_revealed),
    };
    return cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
}

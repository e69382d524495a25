/* Secrets in lists of options, settings, headers and cookies, and in tables. */
#include "findings.h"

#include "base/text.h"

#define JAAS "org.apache.kafka.common.security.plain.PlainLoginModule required"

static void a_list_yields_its_secret(_unused_ void **state)
{
    /* A name and a value, and then a kind and homes if it has any. */
    static const char *const cases[][4] = {
        {"JAAS", JAAS " username=\"app\" password=\"@S\";"},
        {"JAAS", JAAS " password='@S' username='app' ;"},
        {"JAAS", JAAS " username=app password=@S;"},
        {"JAAS", "KafkaClient {\n  " JAAS "\n  username=\"app\"\n  password=\"@S\";\n};"},
        {"CLIENT", "acks=all\nsasl.jaas.config=" JAAS " username=\"a\" password=\"@S\";\n"},
        {"GIT_CONFIG_PARAMETERS", "'http.extraheader=Authorization: Bearer @S'"},
        {"GIT_CONFIG_PARAMETERS", "'a.b'='c' 'http.extraHeader'='PRIVATE-TOKEN: @S'"},
        {"GIT_CONFIG_PARAMETERS",
         "'http.https://git.test/.extraheader=AUTHORIZATION: basic @[ci:@S@]' 'a.b=c'", "generic",
         "git.test"},
        {"GIT_CONFIG_PARAMETERS", "'a.b=c' 'url.https://ci:@S@git.test/.insteadOf=git:'",
         "url-password", "git.test"},
        {"GIT_CONFIG_VALUE_0", "Authorization: Bearer @S"},
        {"MAVEN_ARGS", "-B --password @S"},
        {"MAVEN_ARGS", "-Da=b --api-key '@S' -q"},
        {"SIGN", "jarsigner -storepass @S app.jar"},
        {"DEPLOY", "helm repo add a b --username ci --password=@S"},
        {"CURL_ARGS", "-fsS -H \"X-Api-Key: @S\""},
        {"CURL_ARGS", "-fsS -u ci:@S"},
        {"GIT_ARGS", "-c 'http.extraheader=Authorization: Bearer @S'"},
        {"OTEL_EXPORTER_OTLP_HEADERS", "x-honeycomb-team=@S,x-honeycomb-dataset=a", "header-key"},
        {"OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20@S,x-env=prod"},
        {"OTEL_EXPORTER_OTLP_HEADERS", "x-env=prod,Authorization=Basic @[ci:@S@]"},
        {"CUSTOM_HEADERS", "Accept: a, b\nX-Gateway: @S", "header-key"},
        {"SESSION_COOKIE", "sid=@S"},
        {"COOKIES", "theme=dark; JSESSIONID=\"@S\"; _ga=GA1.2.1234567890.1700000000"},
        {"EXTRA", "Cookie: lang=en; sid=@S"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *secret = fake_text(32, ALNUM);
        const struct findings *findings = find_in_variable(cases[i][0], fill(cases[i][1], secret));
        const struct found *found = findings->items;
        if (findings->count != 1 || !text_equal(found->value, secret) ||
            !text_equal(found->kind, cases[i][2] ?: "generic") ||
            !text_equal(found->homes, cases[i][3] ?: ""))
            fail_msg("%s gave %zu: %s, %s, at \"%s\"", cases[i][1], findings->count, found->value,
                     found->kind, found->homes);
    }
}

static void ordinary_lists_hold_none(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"ARGS", "--ask-vault-pass playbooks/site.yml"},
        {"ARGS", "--password-file /run/secrets/db --token $TOKEN --password --verbose"},
        {"ARGS", "run -u 1000:1000 --key-id @S --cache-key @S --name @S"},
        {"ARGS", "credtrace run --secret-env 'SHOP_TOKEN=api7.shop.test:8443' -- make"},
        {"CI_COMMIT_TITLE", "Drop the old password=hunter22 from the docs, it's unused"},
        {"GIT_CONFIG_PARAMETERS", "'user.name=A B' 'credential.helper=store'"},
        {"JAAS", "com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true "
                 "storeKey=true keyTab=\"/etc/kafka.keytab\";"},
        {"OTEL_EXPORTER_OTLP_HEADERS", "x-tenant-id=@S,content-type=application/x-protobuf"},
        {"AUTH_COOKIE", "shop_session"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct findings *findings =
            find_in_variable(cases[i][0], fill(cases[i][1], fake_text(32, ALNUM)));
        if (findings->count)
            fail_msg("%s gave %s", cases[i][1], findings->items[0].value);
    }
}

static void a_table_s_titles_name_its_values(_unused_ void **state)
{
    const char *secret = fake_text(40, ALNUM "+/");
    const char *text = fill("\xef\xbb\xbf"
                            "Access key ID,Secret access key\r\nTHEKEYSID,@S\r\n",
                            secret);
    const struct findings *findings = find_in_file("dev_accessKeys.csv", text, strlen(text));
    assert_int_equal(findings->count, 1);
    assert_string_equal(findings->items[0].kind, "aws");
    assert_string_equal(findings->items[0].value, secret);
    assert_string_equal(findings->items[0].key_id, "THEKEYSID");

    text = fill("name,url,password\n\"a\nb\",https://a.test/,\"x,\"\"@S\"\nb,,,extra\n\"", secret);
    findings = find_in_file("Chrome Passwords.csv", text, strlen(text));
    assert_int_equal(findings->count, 1);
    assert_string_equal(findings->items[0].value, fill("x,\"@S", secret));
    assert_string_equal(findings->items[0].homes, "a.test");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_yields_its_secret),
        cmocka_unit_test(ordinary_lists_hold_none),
        cmocka_unit_test(a_table_s_titles_name_its_values),
    };
    return cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
}

/* Secrets inside other values: JSON, base64, connection strings, quotes and escapes. */
#include "findings.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "base/buffer.h"

#define CLUSTER                                                           \
    "clusters:\n- name: a\n  cluster:\n    server: https://k.test:6443\n" \
    "users:\n- name: u\n  user:\n    token: @S\n"

static void variables_are_opened_up(_unused_ void **state)
{
    static const struct {
        const char *kind, *homes, *value;
    } cases[] = {
        {"generic", "", "{\"user\":\"ci\",\"password\":\"@S\"}"},
        {"generic", "db.test", "[{\"host\": \"db.test\", \"dbPassword\": \"@S\"}]"},
        {"generic", "a.test", "{'baseURL': 'https://a.test/v1', 'apiKey': '@S', 'debug': True}"},
        {"generic", "", "\"{\\\"password\\\":\\\"@S\\\"}\""},
        {"generic", "", "{\\\"password\\\":\\\"@S\\\"}"},
        {"generic", "", "{\"settings\": \"{\\\"token\\\": \\\"@S\\\"}\"}"},
        {"generic", "", "{\"tokens\": [\"@S\"]}"},
        {"generic", "", "[{\"name\": \"DB_PASSWORD\", \"value\": \"@S\"}]"},
        {"generic", "id.test", "{\"token_uri\": \"https://id.test/t\", \"client_secret\": \"@S\"}"},
        {"generic", "", "{\"token_uri\": \"https://id.test/t\", \"access_token\": \"@S\"}"},
        {"generic", "php.test", "{\"http-basic\": {\"php.test\": {\"password\": \"@S\"}}}"},
        {"generic", "lab.test", "{\"gitlab-token\": {\"lab.test\": \"@S\"}}"},
        {"docker", "r.test", "{\"auths\": {\"r.test\": {\"auth\": \"@[ci:@S@]\"}}}"},
        {"docker", "r.test", "@[{\"auths\": {\"r.test\": {\"auth\": \"@[ci:@S@]\"}}}@]"},
        {"generic", "", "@[DB_PASSWORD=@S@]"},
        {"generic", "", "@[\xef\xbb\xbf# db\r\nHOST=a.test\r\nexport DB_PWD='@S'\r\n@]"},
        {"generic", "", "@[@[{\"a\": \"@[APP_KEY=@S\n@]\"}@]@]"},
        {"generic", "", "@[deploy:@S@]"},
        {"generic", "", "APP_ENV=production\\nDB_PASSWORD=@S\\nDEBUG=0"},
        {"kubernetes", "k.test:6443", CLUSTER},
        {"kubernetes", "k.test:6443", "@[" CLUSTER "@]"},
        {"generic", "", "apiVersion: v1\nkind: Secret\ndata:\n  a: YWRtaW4=\n  b: @[@S@]\n"},
        {"aws", "", "@[[default]\naws_secret_access_key = @S\n@]"},
        {"npm", "npm.test", "@[//npm.test/:_authToken=@S\n@]"},
        {"generic", "a.test", "@[machine a.test login me password @S\n@]"},
        {"generic", "", "@[<server><password>@S</password></server>@]"},
        {"generic", "", "AUTHORIZATION: basic @[x-access-token:@S@]"},
        {"generic", "", "X-Api-Key: @S"},
        {"generic", "", "x-team=blue,api-key=@S"},
        {"generic", "", "-Xmx1g -Ddb.password=@S -Dfile.encoding=UTF-8"},
        {"generic",
         "a.blob.core.test a.dfs.core.test a.file.core.test a.queue.core.test a.table.core.test",
         "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=@S;EndpointSuffix=core.test"},
        {"generic", "bus.test",
         "Endpoint=sb://bus.test/"
         ";SharedAccessKeyName=RootManageSharedAccessKey;SharedAccessKey=@S"},
        {"url-password", "a.test",
         "BlobEndpoint=https://a.test/;SharedAccessSignature=sv=2022-11-02&sp=r&sig=@S"},
        {"generic", "db.test", "Server=tcp:db.test,1433;User ID=sa;Password=@S;Encrypt=True"},
        {"generic", "db.test", "Data Source = db.test\\main; User Id = sa; Password = '@S'"},
        {"generic", "db.test", "Driver={ODBC Driver 18};Server=db.test;UID=sa;PWD={@S};"},
        {"generic", "a.test b.test", "host=a.test,b.test port=5432 password=@S sslmode=require"},
        {"generic", "db.test", "host = db.test password = '@S'"},
        {"generic", "db.test", "mysql:host=db.test;dbname=app;password=@S"},
        {"generic", "cache.test:6380", "cache.test:6380,password=@S,ssl=True"},
        {"generic", "db.test:1433", "jdbc:sqlserver://db.test:1433;user=sa;password=@S"},
        {"url-password", "db.test:5432", "jdbc:postgresql://db.test:5432/a?user=u&password=@S"},
        {"url-password", "db.test", "jdbc:oracle:thin:app/@S@//db.test:1521/main"},
        {"url-password", "db.test:3306", "app:@S@tcp(db.test:3306)/app?parseTime=true"},
        {"url-password", "a.test:1 b.test:2", "mongodb://app:@S@a.test:1,b.test:2/app"},
        {"url-password", "a.test", "https://a.test/v1?format=json&api_key=@S"},
        {"url-password", "sentry.test", "https://public:@S@sentry.test/1"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *secret = fake_text(32, ALNUM), *value = fill(cases[i].value, secret);
        const struct findings *findings = find_in_variable("SETTINGS", value);
        const struct found *found = findings->items;
        if (findings->count != 1 || strcmp(found->random, secret) != 0 ||
            strcmp(found->kind, cases[i].kind) != 0 || strcmp(found->homes, cases[i].homes) != 0)
            fail_msg("%s gave %zu: %s, %s, at \"%s\"", cases[i].value, findings->count,
                     found->random, found->kind, found->homes);
    }
}

static void a_vendor_s_token_in_base64_keeps_its_kind(_unused_ void **state)
{
    const char *token = spell("ghp_%s", fake_text(36, ALNUM));
    const struct findings *findings = find_in_variable("BLOB", fill("@[@S\n@]", token));
    assert_int_equal(findings->count, 1);
    assert_string_equal(findings->items[0].kind, "github");
    assert_string_equal(findings->items[0].value, token);
}

static void base64_under_a_secret_s_name_is_a_secret_as_a_whole_too(_unused_ void **state)
{
    const char *secret = fake_text(24, ALNUM), *value = fill("@[A=1\nWIDGET=@S\n@]", secret);
    const struct findings *findings = find_in_variable("COMPOSE_SECRET", value);
    assert_int_equal(findings->count, 2);
    assert_string_equal(findings->items[0].value, secret);
    assert_string_equal(findings->items[1].value, value);
    assert_int_equal(find_in_variable("COMPOSE", value)->count, 0);
}

static void a_weak_password_is_scanned_for_with_its_neighbours(_unused_ void **state)
{
    static const char value[] = "{\"user\":\"ci\",\"password\":\"postgres\"}";
    const struct findings *findings = find_in_variable("DB_SECRET", value);
    assert_int_equal(findings->count, 2);
    assert_string_equal(findings->items[0].value, "postgres");
    assert_string_equal(findings->items[0].random, "");
    assert_string_equal(findings->items[1].random, "sword\":\"postgres");
    assert_int_equal(find_in_variable("TEST_DATABASE", value)->count, 1);
}

static void a_shape_may_span_fields(_unused_ void **state)
{
    const char *key = fake_text(86, ALNUM);
    const struct findings *findings =
        find_in_variable("STORAGE", fill("AccountName=a;AccountKey=@S==", key));
    assert_int_equal(findings->count, 1);
    assert_string_equal(findings->items[0].kind, "azure-signing-key");
    assert_string_equal(findings->items[0].random, key);
    assert_non_null(strstr(findings->items[0].homes, "a.blob.core.windows.net"));
}

static void connection_strings_have_quotes_of_their_own(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"Server=db;Password=\"a;b\"\"@S\";Uid=u", "a;b\"@S"},
        {"Server=db;Pwd={a;}}@S};Uid=u", "a;}@S"},
        {"Server=db;Password=a b&@S;Uid=u", "a b&@S"},
        {"host=db password='a \\'@S' user=u", "a '@S"},
        {"app:a@b/@S@tcp(db)/app", "a@b/@S"},
        {"https://a.test/?sig=a%2B@S%3D", "a+@S="},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *secret = fake_text(24, ALNUM);
        const struct findings *findings = find_in_variable("DB", fill(cases[i][0], secret));
        assert_int_equal(findings->count, 1);
        assert_string_equal(findings->items[0].value, fill(cases[i][1], secret));
    }
}

/* One secret, which is scanned for as each program would read it. */
static void each_reading_of_a_dotenv_value_is_learned(_unused_ void **state)
{
    static const char *const cases[][5] = {
        {"a\\$b\\&@S", "a\\$b\\&@S", "a$b&@S"},
        {"'a'\\''@S'", "a'@S", "a'\\''@S"},
        {"\"a\"'b'@S # note", "ab@S"},
        {"$'a\\x41\\101\\u00e9\\'@S'", "aAA\xc3\xa9'@S"},
        {"\"a\\$b\\\"@S\"", "a$b\"@S", "a\\$b\\\"@S", "a\\$b\"@S"},
        {"\"a\\tb\\n@S\"", "a\\tb\\n@S", "a\tb\n@S", "a\\tb\n@S"},
        {"'a\\'@S'", "a\\'@S", "a'@S"},
        {"\"a\\\n@S\"", "a@S"},
        {"@S#tail", "@S#tail", "@S"},
        {"\"a\"b@S\"", "a\"b@S"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *secret = fake_text(24, ALNUM);
        const char *text = spell("A=1\nDB_PASSWORD=%s\nB=2\n", fill(cases[i][0], secret));
        const struct findings *findings = find_in_file(".env", text, strlen(text));
        if (findings->count != 1 || findings->result)
            fail_msg("%s gave %zu secrets and %d", cases[i][0], findings->count, findings->result);
        for (size_t j = 1; cases[i][j]; j++) {
            if (!strings_contain(&findings->spellings, fill(cases[i][j], secret)))
                fail_msg("%s is not read as %s", cases[i][0], cases[i][j]);
        }
    }
}

static void what_bash_makes_of_a_value_is_learned(_unused_ void **state)
{
    static const char *const pieces[] = {
        "a",
        "\\$",
        "\\ ",
        "\\\\",
        "\\'",
        "#",
        "'b \\\"$c'",
        "''",
        "\"d'\\$\\n\\\\\\\"\"",
        "$'\\t\\x41\\'e'",
        "\"#f;\"",
    };
    struct rng rng = {3};
    for (int round = 0; round < 50; round++) {
        const char *line = "";
        for (int i = 0; i < 4; i++)
            line = spell("%s%s%s", line, pieces[rng_below(&rng, ARRAY_SIZE(pieces))],
                         fake_text(5, ALNUM));
        line = spell("DB_PASSWORD=x%s\n", line);
        if (round % 2) /* a value that starts with a quote is read another way */
            line = spell("DB_PASSWORD='x'%s", line + strlen("DB_PASSWORD=x"));

        _cleanup_(buffer_free) struct buffer value = {0};
        FILE *bash = popen(spell("bash <<'END'\n%sprintf %%s \"$DB_PASSWORD\"\nEND", line), "r");
        assert_int_equal(buffer_read_fd(&value, fileno(bash), FOUND_TEXT_MAX), 0);
        assert_int_equal(pclose(bash), 0);
        if (!strings_contain(&find_in_file(".env", line, strlen(line))->spellings, value.data) ||
            !strings_contain(&find_in_format(FORMAT_SHELL, line)->spellings, value.data))
            fail_msg("%s is not read as %s", line, value.data);
    }
}

static void ordinary_values_hold_nothing(_unused_ void **state)
{
    static const char *const values[] = {
        "{\"cacheKey\": \"@S\", \"publicKey\": \"@S\", \"requestId\": \"@S\", \"other\": \"@S\"}",
        "@[A=@S\nB=2\n@]",
        "@[04:User1234567@]",
        "Stop printing password=something1 when the login fails",
        "credtrace --secret-env ACME_TOKEN=api7.x9q.zk3.test",
        "InstrumentationKey=3f2b8c1e-9d4a-4b6f-8e2a-1c5d7f9b0a3e;IngestionEndpoint=https://a.test/",
        "Server=db;User Id=sa;Password=${DB_PASSWORD}",
        "https://a.test/search?q=@S&key=name",
        "rs=0:di=01;34:ln=01;36:mh=00:pi=40;33:pw=01;35",
    };
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        if (find_in_variable("SETTINGS", fill(values[i], fake_text(32, ALNUM)))->count)
            fail_msg("%s is taken to hold a secret", values[i]);
    }
}

static void a_command_line_s_query_gives_no_home(_unused_ void **state)
{
    const char *text = fill("curl https://a.test/?token=@S", fake_text(32, ALNUM));
    assert_int_equal(find_in_text(text, strlen(text))->count, 0);
}

static void a_file_that_is_nested_too_deeply_is_not_taken_for_empty(_unused_ void **state)
{
    const char *value = fill("DB_PASSWORD=@S", fake_text(24, ALNUM));
    for (int i = 0; i < 12; i++)
        value = fake_base64(value);
    const char *text = spell("A=%s\n", value);
    assert_int_equal(find_in_file(".env", text, strlen(text))->result, -EBADMSG);
}

static double seconds_to_search(enum file_format format, const char *unit, size_t size)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    while (text.len < size)
        buffer_add_text(&text, unit);
    clock_t start = clock();
    if (format == FORMAT_AUTO)
        find_in_variable("SETTINGS", text.data);
    else
        find_in_format(format, text.data);
    return (double)(clock() - start) / CLOCKS_PER_SEC;
}

/* Sixteen times the text would take 256 times as long if the work were quadratic. */
static void work_is_linear(_unused_ void **state)
{
    static const enum file_format formats[] = {FORMAT_AUTO, FORMAT_DOTENV, FORMAT_SHELL,
                                               FORMAT_TOML, FORMAT_HCL,    FORMAT_DIRECTIVES};
    static const char *const units[] = {
        "A_B=",  "A=\"\"'x'\"\n",        "a='", "a=b;", "${", "a.", "a=<<E\n",
        "?key=", "MC4CAQAwBQYDK2VwBCIE+"};
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(units); j++) {
            double small = seconds_to_search(formats[i], units[j], 4 << 10);
            double large = seconds_to_search(formats[i], units[j], 64 << 10);
            if (large > 0.02 + 64 * small)
                fail_msg("%s as %s: %f s, then %f s", units[j], file_format_names[formats[i]],
                         small, large);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_are_opened_up),
        cmocka_unit_test(a_vendor_s_token_in_base64_keeps_its_kind),
        cmocka_unit_test(base64_under_a_secret_s_name_is_a_secret_as_a_whole_too),
        cmocka_unit_test(a_weak_password_is_scanned_for_with_its_neighbours),
        cmocka_unit_test(a_shape_may_span_fields),
        cmocka_unit_test(connection_strings_have_quotes_of_their_own),
        cmocka_unit_test(each_reading_of_a_dotenv_value_is_learned),
        cmocka_unit_test(what_bash_makes_of_a_value_is_learned),
        cmocka_unit_test(ordinary_values_hold_nothing),
        cmocka_unit_test(a_command_line_s_query_gives_no_home),
        cmocka_unit_test(a_file_that_is_nested_too_deeply_is_not_taken_for_empty),
        cmocka_unit_test(work_is_linear),
    };
    return cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
}

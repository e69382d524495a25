/* A user's rule files: what they change, and how a bad one is refused. */
#include "support.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "rules/rules.h"

static struct buffer logged;

static void keep_line(_unused_ enum log_level level, const char *line, _unused_ void *context)
{
    buffer_add_text(&logged, line);
}

/* For the sake of the tests' looks, ' stands for ". Returns NULL if the file is refused. */
static struct rules *load(const char *text)
{
    _cleanup_free_ char *json = xstrdup(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';

    buffer_truncate(&logged, 0);
    _cleanup_(rules_free) struct rules *rules = NULL;
    assert_int_equal(rules_new(&rules), 0);
    if (rules_add_text(rules, "my.json", json, strlen(json)) || rules_finish(rules))
        return NULL;
    return take_ptr(rules);
}

static void assert_logged(const char *part)
{
    if (!strstr(buffer_text(&logged), part))
        fail_msg("expected \"%s\" in: %s", part, buffer_text(&logged));
}

static const struct rule *rule_named(const struct rules *rules, const char *id)
{
    const struct rule *rule = rules->rules.items;
    while (!text_equal(rule->id, id))
        rule++;
    return rule;
}

static void a_file_adds_to_a_kind_and_overrides_a_rule(_unused_ void **state)
{
    _cleanup_(rules_free) struct rules *rules =
        load("\xef\xbb\xbf{'version': 1,\r\n"
             "'credentials': [{'kind': 'github', 'homes': 'git.corp.test', 'title': 'ours'}],\r\n"
             "'rules': [{'id': 'secret-printed', 'severity': 'Low'}],\r\n"
             "'exceptions': [{'port': 8080, 'reason': 'x', 'expires': '1970-01-02'}],\r\n"
             "'sandboxes': [{'cgroup': '/jobs/(?<id>[^/]+)'}]}\r\n");
    const struct credential_kind *github = rules_kind(rules, "github");
    assert_true(hosts_match(&github->homes, "git.corp.test", NULL, 443));
    assert_true(hosts_match(&github->homes, "api.github.com", NULL, 443));
    assert_string_equal(github->title, "ours");

    assert_int_equal(rule_named(rules, "secret-printed")->severity, SEVERITY_LOW);
    assert_int_equal(rule_named(rules, "secret-printed")->steps.count, 1);
    const struct exception *exception = &rules->exceptions.items[rules->exceptions.count - 1];
    assert_int_equal(exception->expires, 48 * HOUR);
    assert_string_equal(exception->match.items[0].patterns.items[0], "8080");

    _cleanup_free_ char *id = NULL;
    assert_string_equal(rules_sandbox(rules, "/ci.service/jobs/17", &id)->type, "pattern");
    assert_string_equal(id, "17");
}

static void a_new_kind_is_found_by_each_of_its_signs(_unused_ void **state)
{
    _cleanup_(rules_free) struct rules *rules = load(
        "{'version': 1, 'credentials': [{'kind': 'acme', 'env': 'ACME_*_TOKEN', "
        "'files': '$HOME/.acme/token', 'shapes': ['acmes?_(?<random>[0-9]+)', 'one|(?i)two']}]}");
    const struct credential_kind *acme = rules_kind(rules, "acme"), *kind;
    assert_ptr_equal(rules_variable(rules, "ACME_CI_TOKEN"), acme);
    assert_non_null(rules_file(rules, "/home/dev/.acme/token", &kind));
    assert_ptr_equal(kind, acme);

    struct token token;
    assert_true(rules_token_at(rules, "x acme_123 y", 12, 2, &token));
    assert_int_equal(token.random.start, 7);
    assert_int_equal(token.value.end, 10);
    assert_true(rules_token_at(rules, "TWO", 3, 0, &token));
}

static void errors_name_the_place_and_the_cause(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"'credentials': [{'kind': 'a'},\n {'kind': 'b', 'home': []}]",
         "my.json:2:16: credentials[1].home: unknown key \"home\"; the nearest valid one is "
         "\"homes\""},
        {"'credentials': [{'kind': 'gihub', 'homes': 'a.test'}]", "is \"github\""},
        {"'credentials': [{'kind': 'a', 'shapes': ['a(b']}]", "shapes[0]: bad regular expression"},
        {"'credentials': [{'kind': 'a', 'shapes': ['a*']}]", "it matches empty text"},
        {"'credentials': [{'kind': 'a', 'files': [{'path': 'a', 'format': 'yml'}]}]",
         "is \"yaml\""},
        {"'exceptions': [{'port': '80-90', 'reason': 'a'}]", "port: expected a port"},
        {"'credentials': [{'kind': 'a', 'signs': 'yes'}]", "expected true or false, not a string"},
        {"'credentials': [{'kind': 'a', 'homes_of': 'b'}]", "homes_of: expected another kind"},
        {"'credentials': [{'kind': 'a', 'env': '$A'}]", "env: expected one variable's name"},
        {"'credentials': [{'kind': 'a', 'files': '$A/b'}]", "no variable but $HOME"},
        {"'credentials': [{'kind': 'a', 'files': '~/.a/'}]", "this is a folder"},
        {"'credentials': [{'kind': 'a', 'shapes': '^a+$'}]", "take out ^ and $"},
        {"'credentials': [{'kind': 'a', 'shapes': '\\ba+'}]", "it holds a backspace"},
        {"'credentials': [{'kind': 'a', 'certain': {}}]", "certain: give \"name\" or \"value\""},
        {"'credentials': [{'kind': 'a', 'certain': {'value': '('}}]", "bad regular expression"},
        {"'sources': {'variable': 'A'}", "give one of \"env\", \"file\""},
        {"'sources': {'env': 'A'}", "\"variable\" is missing"},
        {"'sources': {'variable': 'A', 'file': 'token'}", "file: a file's path starts with /"},
        {"'sources': {'variable': 'A', 'command': 'op read'}", "a program and its arguments"},
        {"'sources': [{'variable': 'A', 'env': 'B'}, {'variable': 'A', 'env': 'C'}]",
         "sources[1]: A has a source already"},
        {"'sources': {'aws_sts': {'role': 'a', 'duration': 60}}", "duration: "},
        {"'sources': {'variable': 'A', 'oauth': {'url': 'http://a.test/'}}",
         "starts with https://"},
        {"'sources': {'variable': 'A', 'oauth': {'client_secret': 'a'}}",
         "say where the secret is"},
        {"'neighbours': {'secret': 'A'}", "needs either \"host\" or \"host_in_name\""},
        {"'neighbours': {'secret': 'A', 'host_in_name': {}}", "secret: put a * where the host"},
        {"'neighbours': {'secret': 'A*', 'host_in_name': {'': '.'}}", "to replace is empty"},
        {"'neighbours': {'secret': 'A', 'host': 'B', 'domains': '*.c'}", "expected a domain"},
        {"'config_files': {'path': '~/a', 'format': 'ini', 'prefix': 'A'}", "a path from $HOME"},
        {"'folders': {'A': '.a/'}", "folders.A: expected a path from $HOME"},
        {"'config_files': {'path': '../../a', 'format': 'ini', 'prefix': 'A'}",
         "path: expected a path below"},
        {"'homes': {'origin': 'env:A', 'hosts': 'a.test', 'kind': 'githbu'}", "is \"github\""},
        {"'homes': {'origin': 'env:', 'hosts': 'a.test'}", "origin: a name must follow"},
        {"'homes': {'origin': 'env:$A', 'hosts': 'a.test'}", "origin: expected one variable"},
        {"'password_options': {'programs': ['/bin/a']}", "programs[0]: expected a program's name"},
        {"'password_options': {'programs': 'a', 'input': 'S'}", "input: \"S\" is no option"},
        {"'examples': {'a': 'Xk3f'}", "examples.a: expected the first 8"},
        {"'examples': {'a': 'ghp_abcd'}", "the prefix of the kind \"github\""},
        {"'examples': {'a': 'glpat-ab'}", "the prefix of the kind \"gitlab\""},
        {"'allow': ['10.0.0.0/33']", "allow[0]: not a destination"},
        {"'rules': [{'id': 'secret-prnted', 'enabled': false}]", "is \"secret-printed\""},
        {"'rules': [{'id': 'a', 'match': {'fact': 'exec'}}]", "rules[0]: \"severity\" is missing"},
        {"'rules': [{'id': 'a', 'match': {'fact': 'conect'}}]", "is \"connect\""},
        {"'rules': [{'id': 'a', 'sequence': {'within': -1}}]", "sequence.within: expected"},
        {"'exceptions': [{'rule': 'internal-scam', 'reason': 'x'}]", "is \"internal-scan\""},
        {"'exceptions': [{'reason': 'x'}]", "everything would match"},
        {"'exceptions': [{'user': 'a', 'reason': 'x', 'expires': '2027-02-30'}]",
         "expected a date"},
        {"'sandboxes': [{'cgroup': '/jobs/(.*)'}]", "needs a group"},
        {"'lists': {'login_port': 1}", "unknown list \"login_port\"; the nearest valid one is"},
        {"'lists': {'install_folders': 'tools/**'}", "expected a pattern for an absolute path"},
        {"'lists': []", "lists: expected an object"},
        {"'lists': {'login_ports': [22, 65536]}", "lists.login_ports[1]: expected a port"},
        {"'lists': {'login_ports': '22'}", "expected a port"},
        {"'lists': {'secret_words': 'api_key'}", "has only letters"},
        {"'lists': {'host_keys': '*_host'}", "takes no patterns"},
        {"'lists': {'host_keys': '_host'}", "cannot start with one"},
        {"'lists': {'random_headers': 'x-id'}", "expected a name and its value's length"},
        {"'lists': {'random_headers': 'x-id:9-8'}", "expected a name and its value's length"},
        {"'allow': [{'image': 'a'}]", "\"hosts\" is missing"},
        {"'allow': [{'host': 'a.test', 'image': 'a'}]", "is \"hosts\""},
        {"'allow': [{'hosts': 'a.test', 'label': 'app:shop'}]", "as \"key=value\""},
        {"'allow': [{'hosts': 'a.test', 'container': '/web'}]", "does not start with a slash"},
        {"'allow': [{'hosts': 'a.test'}]", "it tests no field"},
        {"'allow': [{'hosts': 'a.test', 'user': 'root'}]", "cannot select by \"user\""},
        {"'allow': [], 'allow': []", "duplicate key"},
        {"'allow': [,]", "my.json:1:26: not valid JSON"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        _cleanup_free_ char *text = xformat("{'version': 1, %s}", cases[i][0]);
        if (load(text))
            fail_msg("accepted: %s", text);
        assert_logged(cases[i][1]);
    }
    assert_null(load("{'novelty': 1, 'version': 2}"));
    assert_logged("upgrade credtrace");
    assert_null(load("{}"));
    assert_logged("\"version\" is missing");
}

static void a_list_is_added_to_up_to_its_limit(_unused_ void **state)
{
    _cleanup_(rules_free) struct rules *rules =
        load("{'version': 1, 'lists': {'login_ports': 7000, 'random_headers': 'X-Id:16-32'}}");
    assert_true(list_has_port(rules, LIST_LOGIN_PORTS, 7000));
    assert_true(list_has_port(rules, LIST_LOGIN_PORTS, 5432));
    assert_false(list_has_port(builtin_rules(), LIST_LOGIN_PORTS, 7000));
    assert_true(list_find_sized(rules, LIST_RANDOM_HEADERS, "x-id", 32) >= 0);
    assert_int_equal(list_find_sized(rules, LIST_RANDOM_HEADERS, "x-id", 33), -1);
    assert_int_equal(list_find_sized(rules, LIST_RANDOM_HEADERS, "x-i", 32), -1);

    _cleanup_(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, "{'version': 1, 'lists': {'login_ports': [1");
    for (int port = 2; port <= LIST_MAX_ENTRIES; port++)
        buffer_format(&text, ", %d", port);
    buffer_add_text(&text, "]}}");
    assert_null(load(text.data));
    assert_logged("a list has at most 1024 entries");
}

static void a_reader_counts_in_a_users_install_folder(_unused_ void **state)
{
    _cleanup_(rules_free) struct rules *rules = load(
        "{'version': 1, 'lists': {'install_folders': '/tools/**', 'home_install_folders': '.a/'}}");
    const char *const paths[] = {"/tools/bin/curl", "/home/dev/.a/curl"};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        assert_true(rules_expect_program(rules, paths[i], NULL, LOCATION_UNKNOWN));
        assert_false(rules_expect_program(builtin_rules(), paths[i], NULL, LOCATION_UNKNOWN));
    }
}

static void size_and_nesting_are_limited(_unused_ void **state)
{
    _cleanup_free_ char *text = xalloc(RULES_MAX_BYTES + 2);
    memset(text, '[', RULES_MAX_BYTES);
    assert_null(load(text));
    assert_logged("my.json:1:65: ");
    text[RULES_MAX_BYTES] = '[';
    assert_null(load(text));
    assert_logged("at most 8 MiB");
}

static void kinds_cannot_copy_homes_without_end(_unused_ void **state)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, "{'version': 1, 'credentials': [");
    for (int i = 0; i < 40; i++)
        buffer_add_text(&text,
                        "{'kind': 'aws', 'homes_of': 'npm'}, {'kind': 'npm', 'homes_of': 'aws'},");
    buffer_add_text(&text, "{'kind': 'aws'}]}");
    assert_null(load(text.data));
    assert_logged("homes may be copied");
}

static void a_costly_pattern_gives_up_and_says_so(_unused_ void **state)
{
    _cleanup_(rules_free) struct rules *rules =
        load("{'version': 1, 'credentials': [{'kind': 'a', 'shapes': '(a+)+[bc]'}]}");
    char text[200];
    memset(text, 'a', sizeof(text));
    struct token token;
    assert_false(rules_token_at(rules, text, sizeof(text), 0, &token));
    assert_logged("gave up");
}

static void a_directory_is_read_in_the_order_of_names(_unused_ void **state)
{
    static const char *const names[] = {"20.json", "10.json", ".30.json", "40.json.bak"};
    char folder[] = "/tmp/credtrace-rules-XXXXXX";
    assert_non_null(mkdtemp(folder));
    _cleanup_(strings_free) struct strings paths = {0};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        FILE *file = fopen(*array_push(&paths) = xformat("%s/%s", folder, names[i]), "w");
        fprintf(file, "{\"version\": 1, \"credentials\": {\"kind\": \"aws\", \"title\": \"%s\"}}",
                names[i]);
        fclose(file);
    }

    _cleanup_(rules_free) struct rules *rules = NULL;
    int err = rules_new(&rules) ?: rules_add_path(rules, folder) ?: rules_finish(rules);
    array_each(path, &paths)
        remove(*path);
    remove(folder);
    assert_int_equal(err, 0);
    assert_string_equal(rules_kind(rules, "aws")->title, "20.json");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_adds_to_a_kind_and_overrides_a_rule),
        cmocka_unit_test(a_new_kind_is_found_by_each_of_its_signs),
        cmocka_unit_test(errors_name_the_place_and_the_cause),
        cmocka_unit_test(a_list_is_added_to_up_to_its_limit),
        cmocka_unit_test(a_reader_counts_in_a_users_install_folder),
        cmocka_unit_test(size_and_nesting_are_limited),
        cmocka_unit_test(kinds_cannot_copy_homes_without_end),
        cmocka_unit_test(a_costly_pattern_gives_up_and_says_so),
        cmocka_unit_test(a_directory_is_read_in_the_order_of_names),
    };
    log_set_sink(keep_line, NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    buffer_free(&logged);
    return failed;
}

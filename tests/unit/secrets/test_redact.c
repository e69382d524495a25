/* What the redactor hides of each kind of text, and what it leaves for triage and for the engine.
 */
#include <time.h>

#include "base/glob.h"
#include "base/text.h"
#include "secrets/encoders.h"
#include "secrets/redact.h"
#include "support.h"

#define redact_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)
#define HEX "0123456789abcdef"

static struct rules *rules;
static struct value_filter *filter;
static struct matcher *matcher;
static struct redactor *redactor;
static struct strings results;
static struct rng rng;

static void load(const char *json)
{
    struct rules *old = rules;
    assert_int_equal(rules_new(&rules), 0);
    assert_int_equal(json ? rules_add_text(rules, "user.json", json, strlen(json)) : 0, 0);
    assert_int_equal(rules_finish(rules), 0);
    redactor_set_rules(redactor, rules);
    rules_free(&old);
}

static int enter(_unused_ void **state)
{
    rng.state = 1;
    filter = xalloc(sizeof(*filter));
    matcher = matcher_new(filter);
    redactor = redactor_new(matcher, filter);
    load(NULL);
    return 0;
}

static int leave(_unused_ void **state)
{
    redactor_free(&redactor);
    matcher_free(&matcher);
    free(filter);
    rules_free(&rules);
    strings_free(&results);
    return 0;
}

static char *keep(char *text)
{
    return *array_push(&results) = text;
}

static const char *draw(size_t len, const char *alphabet)
{
    return rng_text(&rng, keep(xalloc(len + 1)), len, alphabet);
}

static void know(const char *value)
{
    matcher_add(matcher, value, strlen(value), matcher);
    if (strlen(value) < MATCH_LEN)
        redactor_add_value(redactor, value, strlen(value));
}

static const char *shown(enum text_kind kind, const char *text)
{
    return keep(redact(redactor, kind, text, strlen(text)));
}

/* Tabs separate the arguments. */
static const char *shown_line(const char *line)
{
    _cleanup_free_ char *args = xstrdup(line);
    for (char *tab = args; (tab = strchr(tab, '\t'));)
        *tab++ = '\0';
    _cleanup_(strings_free) struct strings list = {0};
    redact_arguments(redactor, args, strlen(line) + 1, &list);
    struct buffer joined = {0};
    array_each(arg, &list)
        buffer_format(&joined, "%s%s", arg == list.items ? "" : "\t", *arg);
    return keep(buffer_take(&joined));
}

static const char *fill(const char *pattern, const char *value)
{
    struct buffer text = {0};
    for (const char *at; (at = strstr(pattern, "§")); pattern = at + strlen("§"))
        buffer_format(&text, "%.*s%s", (int)(at - pattern), pattern, value);
    buffer_add_text(&text, pattern);
    return keep(buffer_take(&text));
}

/* The value goes wherever the pattern has a '§', and nothing else goes. */
static void assert_only_value_hidden(const char *pattern, const char *value)
{
    assert_string_equal(shown_line(fill(pattern, value)), fill(pattern, REDACTED));
}

static void what_a_label_gives_away_is_hidden_whatever_it_looks_like(_unused_ void **state)
{
    static const char *const lines[] = {
        "sshpass\t-p\t§\tssh\t-p\t22\ta.test\tmkdir\t-p\tdir",
        "sudo\t/usr/bin/sshpass\t-p§\tscp\t-P\t2222\tfile\ta.test:",
        "docker\tlogin\t-p\t§\tregistry.test",
        "redis-cli\t-h\tmysql\t-a\t§\tping",
        "redis-cli\tAUTH\t§",
        "zip\t-P\t§\ta.zip\tdir",
        "zip\t-rP\t§\ta.zip\tdir",
        "mysql\t-uroot\t-e\tselect 1; select 2\t-p§\tshop",
        "openssl\tenc\t-aes-256-cbc\t-pass\t§\t-in\tfile",
        "openssl\tenc\t-k\t§\t-in\tfile",
        "curl\t-u\tbob:§\t-b\t§\ta.test",
        "curl\thttps://§@a.test/v1?key=§&page=§",
        "curl\t-H\tCookie: §\t-H\tX-Auth-Key: §\t-H\tAuthorization: §\ta.test",
        "curl\t-d\t{\"user\":\"ci\",\"password\":\"§\",\"auth\":{\"apiKey\": \"§\"}}\ta.test",
        "curl\t-d\t{\"text\":\"{\\\"client_secret\\\":\\\"§\\\"}\"}\ta.test",
        "unlisted\t--password=§\t--db-passwd\t§\t-storepass\t§\t--api-key\t§\t--verbose",
        "unlisted\t-u\tadmin\t-p\t§\tdb.test",
        "unlisted\t<password>§</password>\tServer=a.test;Pwd=§",
        "java\t-Ddb.password=§\t-jar\tapp.jar",
        "env\tDB_PASS=§\tSHOP_TOKEN_PROD=§\tmake",
        "kubectl\tcreate\tsecret\tgeneric\tdb\t--from-literal=password=§",
        "aws\tconfigure\tset\taws_secret_access_key\t§",
        "npm\tconfig\tset\t//registry.test/:_authToken=§",
        "git\t-c\thttp.extraheader=AUTHORIZATION: §\tfetch",
        "psql\t-c\tALTER USER app PASSWORD '§'; CREATE USER b IDENTIFIED BY '§'",
        "htpasswd\t-b\t/etc/htpasswd\t§\t§",
        "gh\tsecret\tset\tDEPLOY\t--body\t§",
        "sh\t-c\tA=§; B=$1; N=2; sshpass -p \"$A\" ssh a.test; zip -P ${B} a.zip\t-\t§",
        "smbclient\t-U\tbob%§\t//a.test/share",
        "migrate\troot:§@tcp(db.test:3306)/shop",
        "sh\t-c\tPGPASSWORD=§ psql -h db.test; sshpass -p '§' ssh -p 22 a.test",
        "sh\t-c\techo § | sudo -S id && docker login --password-stdin a.test <<< §",
        "sh\t-c\tcurl -H 'Cookie: §' -H \"X-Api-Key: §\" 'https://a.test/?q=§' -o out; ls",
        "sh\t-c\tssh a.test 'mysql -p§ shop'; mkdir -p dir",
        "sh\t-c\texport DD_API_KEY=$1; curl \"$2\"\t-\t§\thttps://a.test/",
        "python3\t-c\trun(['sshpass', '-p', '§', 'ssh'])",
        "python3\t-c\tconnect(host='a.test',password='§',port=5)",
        "python3\t-c\tos.environ['API_TOKEN']=sys.argv[1]; os.system(\"zip -P § a.zip\")\t§\tother",
    };
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        assert_only_value_hidden(lines[i], "sunshine");
        assert_only_value_hidden(lines[i], "Summer2024!");
        assert_only_value_hidden(lines[i], draw(12, ALNUM));
    }
    assert_string_equal(shown_line("openssl\tenc\t-pass\tpass:sunshine"),
                        "openssl\tenc\t-pass\t" REDACTED);
    assert_string_equal(shown_line("python3\t-c\tget(url, auth=('bob', 'sunshine'))"),
                        "python3\t-c\tget(url, auth=" REDACTED "))");
}

static void a_value_ends_where_its_quoting_says(_unused_ void **state)
{
    assert_only_value_hidden("sshpass\t-p\t§\tssh", "two words; 'and' \"more\"");
    assert_only_value_hidden("sshpass\t-p\t§\tssh", "-Dash1");
    assert_only_value_hidden("login\t--password=§\ta.test", "a b;c&d'e");
    assert_only_value_hidden("sh\t-c\tzip -P '§' a.zip", "a b; c");
    assert_only_value_hidden("sh\t-c\tzip -P § a.zip", "a\\ b\\;c");
    assert_only_value_hidden("sh\t-c\tzip \\\n  -P § a.zip", "sunshine");
    assert_only_value_hidden("curl\thttps://§@a.test/", "bob:sun/shine#");
    assert_null(strstr(shown_line("sh\t-c\tzip -P 'sun'\\''shine' a.zip"), "shine"));
    assert_null(strstr(shown_line("sh\t-c\tsh -c \"zip -P \\\"sun shine\\\" a.zip\""), "shine"));
    assert_null(strstr(shown_line("post\tuser%3Dbob%26password%3Dsunshine"), "shine"));
}

static void a_word_that_is_made_like_a_password_is_hidden_anywhere(_unused_ void **state)
{
    static const char *const words[] = {"Summer2024!", "P@ssw0rd",     "Tr0ub4dor&3",
                                        "Welcome123",  "Summer.2024!", "letmein#2024"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        assert_only_value_hidden("unlisted\t§\t-x\t§\t--value=§\t-p§", words[i]);
        assert_only_value_hidden("sh\t-c\tunlisted '§'; python3 -c 'print(\"§\")'", words[i]);
    }
    assert_only_value_hidden("unlisted\t-p\t§\t-w\t§\t--key\t§", "summer2024");
}

static void ordinary_command_lines_stay_readable(_unused_ void **state)
{
    static const char *const lines[] = {
#include "ordinary_commands.inc"
    };
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
        assert_string_equal(shown_line(lines[i]), lines[i]);
}

static void known_passwords_are_found_under_escapes_and_encodings(_unused_ void **state)
{
    static const char *const encodings[] = {
        "plain",        "percent",         "PERCENT",      "json",
        "JSON",         "base64",          "hex",          "HEX",
        "lower+base32", "percent+percent", "percent+json", "percent+base64",
    };
    static const char *const passwords[] = {"moon", "hunter7", "sun/shine@x", "a\"b\\c%41 d",
                                            "p\xc3\xa4ss w\xc3\xb6rd"};
    for (size_t i = 0; i < ARRAY_SIZE(passwords); i++) {
        know(passwords[i]);
        for (size_t j = 0; j < ARRAY_SIZE(encodings); j++) {
            _cleanup_(buffer_free) struct buffer text = {0};
            buffer_add_text(&text, passwords[i]);
            encode_as(encodings[j], &text);
            /* That encoder escapes bytes, where JSON escapes characters. */
            if (i == ARRAY_SIZE(passwords) - 1 && text_equal(encodings[j], "JSON"))
                continue;
            const char *padding = strchr(text.data, '=') ?: strstr(text.data, "%3D");
            buffer_truncate(&text, padding ? (size_t)(padding - text.data) : text.len);
            assert_string_equal(shown(TEXT_NAME, fill("/srv/a (§)", text.data)),
                                "/srv/a (" REDACTED ")");
        }
    }
    assert_string_equal(shown_line("echo\tp\\u00e4ss+w\\u00f6rd"), "echo\t" REDACTED);
    assert_string_equal(shown_line("curl\thttps://a.test/sun%2Fshine%40x/status"),
                        "curl\thttps://a.test/" REDACTED "/status");
    assert_string_equal(shown(TEXT_HOST, "HUNTER7.a.test"), REDACTED ".a.test");

    know("it's mine!");
    know("correct horse's battery!");
    assert_string_equal(
        shown_line("sh\t-c\techo it\\'s\\ mine\\! 'it'\\''s mine!' 'it'\"'\"'s mine!'"),
        "sh\t-c\techo " REDACTED " '" REDACTED "' '" REDACTED "'");
    assert_string_equal(shown_line("sh\t-c\techo correct\\ horse\\'s\\ battery\\!"),
                        "sh\t-c\techo " REDACTED);
}

static void a_password_too_short_to_be_a_secret_is_hidden_too(_unused_ void **state)
{
    static const char variables[] = "DB_PASSWORD=hunter7\0API_TOKEN=true\0DB_USER=alice\0PW=test";
    static const char file[] = "MAIL_PASS='moon 42'\nMODE=quiet\n{\"secret\": \"sunrise\"}\n";
    assert_true(redactor_note_environment(redactor, variables, sizeof(variables)));
    assert_false(redactor_note_environment(redactor, variables, sizeof(variables)));
    redactor_note_file(redactor, file, strlen(file));
    assert_string_equal(shown_line("a\thunter7\ttrue\talice\ttest\tmoon%2042\tquiet\tsunrise"),
                        fill("a\t§\ttrue\talice\ttest\t§\tquiet\t§", REDACTED));

    struct redaction output = {"hunter7", strlen("hunter7"), NULL};
    redaction_find_known(redactor, &output);
    assert_null(output.hidden);
}

static void a_tiny_password_is_hidden_only_as_a_word(_unused_ void **state)
{
    uint64_t key = redactor_add_value(redactor, "pi", 2);
    assert_string_equal(shown_line("pip\tpi\tapi"), "pip\t" REDACTED "\tapi");
    redactor_remove_value(redactor, key);
    assert_string_equal(shown_line("pip\tpi\tapi"), "pip\tpi\tapi");
}

static void the_name_of_a_place_survives_a_secret_that_overlaps_it(_unused_ void **state)
{
    know("AUTHORIZATION: basic ***");
    know("proxy-authorization");
    know("private-token");
    know("x-shop-meta-token");
    assert_string_equal(shown(TEXT_PLACE, "authorization"), "authorization");
    assert_string_equal(shown(TEXT_PLACE, "proxy-authorization"), "proxy-authorization");
    assert_string_equal(shown(TEXT_PLACE, "private-token"), "private-token");
    assert_string_equal(shown(TEXT_PLACE, "x-shop-meta-token"), "x-" REDACTED "-meta-token");

    const char *secret = draw(24, HEX);
    know(secret);
    assert_string_equal(shown(TEXT_PLACE, secret), REDACTED);
    assert_string_equal(shown(TEXT_PLACE, fill("*/§_token", secret)), "*/" REDACTED "_token");
}

static void paths_lose_secrets_and_keep_what_rules_match(_unused_ void **state)
{
    static const char *const paths[] = {
        "/nix/store/0c7c96gikmzv87i7lv3vq5s1cmfjd6zf-curl-8.4.0-bin/bin/curl",
        "/tmp/tmp.Xk29QpLm7Z/.npmrc",
        "/tmp/pip-build-env-k3j_x9qz/overlay/bin/python3.11",
        "/home/runner/work/_temp/3f2b8c1e-7a4d-4e9b-b6c2-5d8f1a0e9c37.sh",
        "/opt/hostedtoolcache/node/20.11.1/x64/lib/node_modules/npm/bin/npm-cli.js",
        "/home/dev/.local/bin/aws",
        "/usr/lib/postgresql/15/bin/psql",
        "env:AWS_SECRET_ACCESS_KEY",
    };
    know("postgres");
    know("local");
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
        assert_string_equal(shown(TEXT_NAME, paths[i]), paths[i]);

    const char *first = fill("/srv/§/.aws/credentials", draw(32, HEX));
    const char *second = fill("/srv/§/.aws/credentials", draw(32, ALNUM));
    assert_true(glob_path("/srv/<redacted_*>/.aws/credentials", shown(TEXT_NAME, first)));
    assert_true(glob_path("/srv/<redacted_*>/.aws/credentials", shown(TEXT_NAME, second)));
    assert_string_equal(shown(TEXT_NAME, first), shown(TEXT_NAME, first));
    assert_string_not_equal(shown(TEXT_NAME, first), shown(TEXT_NAME, second));

    load(fill("{\"version\": 1, \"shared_services\": \"§\"}", second));
    assert_string_equal(shown(TEXT_NAME, second), second);
    assert_string_equal(shown_line(fill("cat\t§", second)), fill("cat\t§", second));
}

static void ids_stay_unless_they_are_secrets(_unused_ void **state)
{
    const char *container = fill("/system.slice/docker-§.scope", draw(64, HEX));
    assert_string_equal(shown(TEXT_ID, container), container);
    const char *id = fill("sb-§", draw(22, ALNUM));
    assert_string_equal(shown(TEXT_PUBLIC, id), id);
    know(id);
    assert_string_equal(shown(TEXT_PUBLIC, id), REDACTED);
    assert_true(glob_text("/job-<redacted_*>", shown(TEXT_ID, fill("/job-§", draw(32, ALNUM)))));
}

static void hosts_lose_labels_that_could_be_secrets(_unused_ void **state)
{
    const char *label = draw(32, HEX), *own = fill("§.cdn.test", label);
    const char *bucket = fill("§.s3.amazonaws.com", label);
    assert_string_equal(shown(TEXT_HOST, "Shop-LoadB-Xk29QpLm7ZaB-1402981.elb.test"),
                        "shop-loadb-xk29qplm7zab-1402981.elb.test");
    know("rabbit");
    know("shop-db");
    assert_string_equal(shown(TEXT_HOST, "shop-db:5432"), "shop-db:5432");
    assert_string_equal(shown(TEXT_HOST, "rabbit.Default.svc:5672"), "rabbit.default.svc:5672");

    assert_true(glob_text("<redacted_*>.s3.amazonaws.com", shown(TEXT_HOST, bucket)));
    assert_true(glob_text("<redacted_*>-docker.pkg.dev",
                          shown(TEXT_HOST, fill("§-docker.pkg.dev", label))));
    assert_string_equal(shown(TEXT_HOST, own), shown(TEXT_MARKED_HOST, own));
    assert_true(glob_text("<redacted_*>.cdn.test", shown(TEXT_MARKED_HOST, own)));
    assert_true(
        glob_text("<redacted_*>.a.test", shown(TEXT_HOST, fill("§.a.test", draw(32, ALNUM)))));
    redactor_spare_host(redactor, fill("https://§/path", own));
    assert_string_equal(shown(TEXT_MARKED_HOST, own), own);
    know(label);
    assert_string_equal(shown(TEXT_HOST, bucket), REDACTED ".s3.amazonaws.com");
}

static void ordinary_hosts_stay_readable(_unused_ void **state)
{
    static const char *const hosts[] = {
        "d3kq7x9zt2mfwb.cloudfront.net",
        "482910375561.dkr.ecr.eu-west-1.amazonaws.com",
        "acme-terraform-state-482910375561-eu-west-1.s3.amazonaws.com",
        "cdk-hnb659fds-assets-482910375561-us-east-1.s3.amazonaws.com",
        "mycompanybackups2024.blob.core.windows.net",
        "productionresultssa12.blob.core.windows.net",
        "pipelinesghubeus21.actions.githubusercontent.com",
        "ec2-203-0-113-25.compute-1.amazonaws.com",
        "ep-cool-darkness-a1b2c3d4-pooler.us-east-2.aws.neon.tech",
        "shop-db.c9akciq32xyz.us-east-1.rds.amazonaws.com",
        "checkout-7d9f8b6c5d-x2k4q.shop.svc.cluster.local",
        "kube-prometheus-stack-alertmanager.monitoring.svc",
        "k8s-ingressn-nginxctl-3f9a1c7e52-1402981733.us-east-1.elb.amazonaws.com",
    };
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++)
        assert_string_equal(shown(TEXT_HOST, hosts[i]), hosts[i]);
}

static void a_label_is_given_back_unless_it_has_become_a_secret(_unused_ void **state)
{
    redactor_keep_labels(redactor);
    const char *label = draw(32, HEX), *host = fill("§.a.test", label);
    const char *hidden = shown(TEXT_HOST, host);
    _cleanup_free_ char *revealed = redactor_reveal_host(redactor, hidden);
    assert_string_equal(revealed, host);
    know(label);
    assert_null(redactor_reveal_host(redactor, hidden));
    assert_null(
        redactor_reveal_host(redactor, shown(TEXT_MARKED_HOST, fill("§.a.test", draw(32, HEX)))));
}

static void a_subcommand_takes_a_password_only_after_its_program(_unused_ void **state)
{
    static const char *const lines[] = {"mc\tcp\tsunshine\tstore", "gh\talias\tset\tsunshine",
                                        "rabbitmqctl\tdelete_user\tsunshine",
                                        "aws\tcloudwatch\tput-metric-data\t--value\tsunshine"};
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
        assert_string_equal(shown_line(lines[i]), lines[i]);
    assert_only_value_hidden("aws\tssm\tput-parameter\t--name\tdb\t--value\t§", "sunshine");
}

static void a_user_can_name_a_programs_password_option(_unused_ void **state)
{
    assert_string_equal(shown_line("acme\t-x\tsunshine"), "acme\t-x\tsunshine");
    load("{\"version\": 1, \"password_options\": {\"programs\": [\"acme\", \"zip\"], "
         "\"options\": \"-x\"}}");
    assert_only_value_hidden("acme\t-x\t§", "sunshine");
    assert_only_value_hidden("zip\t-x\t§\t-P\t§", "sunshine");
}

static void a_user_can_add_a_word_for_a_secret(_unused_ void **state)
{
    assert_string_equal(shown_line("shop\t--kennwort\tsommer"), "shop\t--kennwort\tsommer");
    load("{\"version\": 1, \"lists\": {\"redact_endings\": \"Kennwort\"}}");
    assert_only_value_hidden("shop\t--dbkennwort\t§", "sommer");
}

/* The words of the other built-in files are public, and are shown in a path. */
static void a_password_that_a_built_in_list_spells_is_still_hidden(_unused_ void **state)
{
    know("compass");
    assert_string_equal(shown(TEXT_NAME, "/srv/compass/a"), "/srv/" REDACTED "/a");
}

static void a_secret_across_the_cut_of_a_long_line_is_hidden(_unused_ void **state)
{
    know("moon and stars");
    for (size_t padding = 8170; padding < 8195; padding++) {
        _cleanup_(buffer_free) struct buffer line = {0};
        while (line.len < padding)
            buffer_add_char(&line, line.len % 1000 == 999 ? '\t' : '.');
        buffer_add_text(&line, "moon and stars\tlast");
        assert_null(strstr(shown_line(line.data), "moo"));
    }
}

static double seconds_for(const char *piece, size_t len)
{
    _cleanup_(buffer_free) struct buffer text = {0};
    while (text.len < len)
        buffer_add_text(&text, piece);
    clock_t start = clock();
    free(redact(redactor, TEXT_FREE, text.data, text.len));
    return (double)(clock() - start) / CLOCKS_PER_SEC;
}

static void time_grows_with_the_text_and_no_faster(_unused_ void **state)
{
    static const char *const pieces[] = {
        "a=$a pw=$a ", "a",          "key=", "-p ",   "a:b=", "a://", "@",    "/?a=",
        "'",           "\"token\":", "%25",  "\\",    " ",    "a.",   "qZ",   "qz-",
        "x7/",         "pin: ",      "-u ",  "echo ", "tmp/", "%Y%m", "moon",
    };
    know("moon");
    for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
        double small = seconds_for(pieces[i], 1 << 12), large = seconds_for(pieces[i], 1 << 16);
        if (large > 16 * 4 * small + 0.01)
            fail_msg("\"%s\": %f s, and %f s for 16 times as much", pieces[i], small, large);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        redact_test(what_a_label_gives_away_is_hidden_whatever_it_looks_like),
        redact_test(a_value_ends_where_its_quoting_says),
        redact_test(a_word_that_is_made_like_a_password_is_hidden_anywhere),
        redact_test(ordinary_command_lines_stay_readable),
        redact_test(known_passwords_are_found_under_escapes_and_encodings),
        redact_test(a_password_too_short_to_be_a_secret_is_hidden_too),
        redact_test(a_tiny_password_is_hidden_only_as_a_word),
        redact_test(the_name_of_a_place_survives_a_secret_that_overlaps_it),
        redact_test(paths_lose_secrets_and_keep_what_rules_match),
        redact_test(ids_stay_unless_they_are_secrets),
        redact_test(hosts_lose_labels_that_could_be_secrets),
        redact_test(ordinary_hosts_stay_readable),
        redact_test(a_label_is_given_back_unless_it_has_become_a_secret),
        redact_test(a_subcommand_takes_a_password_only_after_its_program),
        redact_test(a_user_can_name_a_programs_password_option),
        redact_test(a_user_can_add_a_word_for_a_secret),
        redact_test(a_password_that_a_built_in_list_spells_is_still_hidden),
        redact_test(a_secret_across_the_cut_of_a_long_line_is_hidden),
        redact_test(time_grows_with_the_text_and_no_faster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Secrets in variables and in free text. */
#include "findings.h"

#define HEX "0123456789abcdef"

static const struct found *only(const struct findings *findings)
{
    assert_int_equal(findings->count, 1);
    return &findings->items[0];
}

static const struct findings *in_text(const char *text)
{
    return find_in_text(text, strlen(text));
}

static void every_shape_is_found_under_any_name(_unused_ void **state)
{
    static const struct {
        const char *kind, *prefix, *alphabet;
        size_t len;
    } shapes[] = {
        {"github", "ghp_", ALNUM, 36},
        {"github", "ghs_", ALNUM, 76},
        {"github", "github_pat_", ALNUM "_", 82},
        {"gitlab", "glpat-", ALNUM "-_", 20},
        {"gitlab", "glrt-", ALNUM, 26},
        {"npm", "npm_", ALNUM, 36},
        {"pypi", "pypi-AgEIcHlwaS5vcmc", ALNUM "-_", 150},
        {"rubygems", "rubygems_", HEX, 48},
        {"crates-io", "cio", ALNUM, 32},
        {"crates-io", "cio_tp_", ALNUM, 32},
        {"bedrock",
         "ABSK"
         "QmVkcm9ja0FQSUtleS",
         ALNUM "+/", 108},
        {"google-api-key", "AQ.", ALNUM "-_", 50},
        {"age", "AGE-SECRET-KEY-PQ-1", "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L", 58},
        {"docker", "dckr_oat_", ALNUM "-_", 32},
        {"docker", "dckr_pat_", ALNUM "-_", 27},
        {"anthropic", "sk-ant-api03-", ALNUM "-_", 95},
        {"anthropic", "sk-ant-oat01-", ALNUM "-_", 95},
        {"openai", "sk-proj-", ALNUM "-_", 156},
        {"huggingface", "hf_", ALNUM, 34},
        {"groq", "gsk_", ALNUM, 52},
        {"openrouter", "sk-or-v1-", HEX, 64},
        {"google-api-key", "AIza", ALNUM "-_", 35},
        {"gcloud", "ya29.", ALNUM "-_", 180},
        {"gcloud", "GOCSPX-", ALNUM, 28},
        {"slack", "xoxb-1234-5678-", ALNUM, 24},
        {"stripe", "sk_live_", ALNUM, 99},
        {"sendgrid", "SG.0123456789abcdefghijkl.", ALNUM "-_", 43},
        {"vault", "hvs.", ALNUM, 24},
        {"terraform", "0123456789abcd.atlasv1.", ALNUM, 67},
        {"digitalocean", "dop_v1_", HEX, 64},
        {"tailscale", "tskey-auth-", ALNUM, 45},
        {"age", "AGE-SECRET-KEY-1", "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L", 58},
    };
    static const char *const surroundings[] = {"", " ", "\"", "'", "&", "@", "\n", "%20", "\\n"};

    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
        const char *random = fake_text(shapes[i].len, shapes[i].alphabet);
        const char *token = spell("%s%s", shapes[i].prefix, random);
        for (size_t j = 0; j < ARRAY_SIZE(surroundings); j++) {
            const char *value = spell("%s%s%s", surroundings[j], token, surroundings[j]);
            const struct found *found = only(find_in_variable("NEUTRAL", value));
            assert_string_equal(found->kind, shapes[i].kind);
            assert_string_equal(found->value, token);
            assert_string_equal(found->random, random);
        }
        assert_int_equal(in_text(spell("word%s", token))->count, 0);
    }
}

static void a_proxy_needs_no_scheme(_unused_ void **state)
{
    const struct found *found =
        only(find_in_variable("https_proxy", "me:Zq7Xk2Lw9Vb4@proxy.test:3128"));
    assert_string_equal(found->value, "Zq7Xk2Lw9Vb4");
    assert_string_equal(found->homes, "proxy.test:3128");
}

static void a_jwt_in_a_proxy_url_has_that_home(_unused_ void **state)
{
    const char *jwt = fake_jwt("{\"sub\":\"job-17\",\"exp\":1900000000}");
    const struct found *found = only(find_in_variable(
        "SANDBOX_PROXY_GITHUB_PROXY", spell("http://sandbox-proxy:%s@Proxy.Test:3128/", jwt)));
    assert_string_equal(found->kind, "jwt");
    assert_string_equal(found->value, jwt);
    assert_string_equal(found->random, strrchr(jwt, '.') + 1);
    assert_string_equal(found->homes, "proxy.test:3128");
    assert_string_equal(found->subject, "job-17");
    assert_int_equal(found->expires, 1900000000);
}

static void a_token_may_hold_a_jwt(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"github", "ghs_12345_"}, {"gitlab", "glcbt-"}, {"huggingface", "hf_oauth_"}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *jwt = fake_jwt(spell("{\"x\":\"%s\"}", fake_text(400, HEX)));
        const struct found *found = only(in_text(spell("see %s%s.", cases[i][1], jwt)));
        assert_string_equal(found->kind, cases[i][0]);
        assert_string_equal(found->value, spell("%s%s", cases[i][1], jwt));
        assert_string_equal(found->random, strrchr(jwt, '.') + 1);
    }
}

static void url_passwords_are_decoded(_unused_ void **state)
{
    const char *tail = fake_text(20, ALNUM);
    const struct found *found =
        only(in_text(spell("psql postgres://app:a%%40b%s@[::1]:5432/x", tail)));
    assert_string_equal(found->value, spell("a@b%s", tail));
    assert_string_equal(found->raw, spell("a%%40b%s", tail));
    assert_string_equal(found->homes, "[::1]:5432");

    for (const char *odd = "/?#'"; *odd; odd++)
        assert_string_equal(only(in_text(spell("redis://:a%c%s@db", *odd, tail)))->value,
                            spell("a%c%s", *odd, tail));
    assert_string_equal(only(in_text(spell("f('redis://:%s@db','a@b')", tail)))->homes, "db");
    static const char *const no_passwords[] = {"f('http://db:PORT','",
                                               "{'http://db:PORT':'",
                                               "post('http://{}:{}/a'.format(b),json={'to':'",
                                               "post('http://%s:%d'%(a,b),'",
                                               "http://db:PORT?to=",
                                               "http://db:PORT/search?"};
    for (size_t i = 0; i < ARRAY_SIZE(no_passwords); i++)
        assert_int_equal(in_text(spell("%s%s@b.test", no_passwords[i], tail))->count, 0);
    assert_string_equal(only(in_text(spell("http://u:%s@*.test/", tail)))->homes, "");
    found = only(in_text(spell("https://ghp_%s:x-oauth-basic@git.test/a", fake_text(36, ALNUM))));
    assert_string_equal(found->homes, "git.test");
}

static void passwords_in_queries_and_connection_strings(_unused_ void **state)
{
    const char *password = fake_text(24, ALNUM);
    static const char *const around[][2] = {{"jdbc:postgresql://db/app?user=u&password=", "&ssl=1"},
                                            {"Server=db;User Id=u;Password=", ";Pooling=true"},
                                            {"Server=db; Password=\"", "\";"},
                                            {"Password=", ";Server=db"},
                                            {"Uid=u;Pwd=", ""}};
    for (size_t i = 0; i < ARRAY_SIZE(around); i++) {
        const char *value = spell("%s%s%s", around[i][0], password, around[i][1]);
        assert_string_equal(only(find_in_variable("DB", value))->value, password);
    }
    assert_int_equal(in_text("true;PWD=build-2024-x86_64;echo")->count, 0);
    assert_int_equal(in_text("credtrace run --secret-env ACME_TOKEN=api7.x9.acme.test")->count, 0);
}

static void a_url_s_user_is_a_token_only_in_a_client_s_file(_unused_ void **state)
{
    const char *token = fake_text(40, HEX), *url = spell("https://%s@git.test/a", token);
    const char *config = spell("[remote \"origin\"]\n\turl = %s\n", url);
    const struct found *found = only(find_in_file("a/.git/config", config, strlen(config)));
    assert_string_equal(found->value, token);
    assert_string_equal(found->homes, "git.test");
    assert_int_equal(find_in_variable("SENTRY_DSN", url)->count, 0);
}

static void names_give_kinds_to_shapeless_values(_unused_ void **state)
{
    for (int i = 0; i < 2000; i++) {
        const char *key = spell("%s%s", i % 2 ? "/" : "", fake_text(40 - i % 2, ALNUM "+/"));
        const struct found *found = only(find_in_variable("AWS_SECRET_ACCESS_KEY", key));
        assert_string_equal(found->kind, "aws");
        assert_string_equal(found->random, key);
    }
    const char *value = fake_text(32, HEX);
    assert_string_equal(only(find_in_variable("acme_api_key", value))->kind, "generic");
    assert_string_equal(only(find_in_variable("AWS_BEARER_TOKEN_BEDROCK", value))->kind, "bedrock");
    assert_string_equal(only(find_in_variable("CODEX_API_KEY", value))->kind, "openai");
    assert_string_equal(only(in_text(spell("export CI_JOB_TOKEN='%s'", value)))->kind, "gitlab");
    assert_string_equal(only(find_in_variable("CI_JOB_TOKEN", fake_jwt("{\"a\":1}")))->kind,
                        "gitlab");
    assert_string_equal(only(find_in_variable("ACME_TOKEN", fake_jwt("{\"a\":1}")))->kind, "jwt");
}

static void weak_passwords_are_not_scanned_for(_unused_ void **state)
{
    static const char *const weak[] = {"postgres",
                                       "Password1!",
                                       "test1234",
                                       "sunshine",
                                       "Sunshine",
                                       "myapp_dev",
                                       "localhost",
                                       "12345678",
                                       "supersecretpassword123",
                                       "12345678901234567890",
                                       "abababababababababab"};
    static const char *const strong[] = {"hunter2!x", "Summer2024", "xkqzvbwmjpft", "84719203",
                                         "umber-walrus-plinth"};
    for (size_t i = 0; i < ARRAY_SIZE(weak); i++)
        assert_string_equal(only(find_in_variable("DB_PASSWORD", weak[i]))->random, "");
    for (size_t i = 0; i < ARRAY_SIZE(strong); i++)
        assert_string_equal(only(find_in_variable("DB_PASSWORD", strong[i]))->random, strong[i]);
}

static void these_are_no_secrets(_unused_ void **state)
{
    const char *const cases[][2] = {
        {"GITHUB_SHA", fake_text(40, HEX)},
        {"REQUEST_ID", "3f2b8c1e-9d4a-4b6f-8e2a-1c5d7f9b0a3e"},
        {"AWS_ACCESS_KEY_ID", spell("AKIA%s", fake_text(16, "ABCDEFGHJK234567"))},
        {"AWS_ACCESS_KEY", spell("ASIA%s", fake_text(16, "ABCDEFGHJK234567"))},
        {"ROLE_TOKEN", spell("AROA%s", fake_text(17, "ABCDEFGHJK234567"))},
        {"INTEGRITY", spell("sha512-%s==", fake_text(86, ALNUM "+/"))},
        {"BLOB", spell("%sAIza%s", fake_text(20, ALNUM), fake_text(60, ALNUM))},
        {"SUPABASE_API_KEY", spell("sb_publishable_%s", fake_text(31, ALNUM))},
        {"STRIPE_API_KEY", spell("pk_live_%s", fake_text(24, ALNUM))},
        {"VAULT_TOKEN_FILE", "/run/secrets/vault"},
        {"ACME_TOKEN", "/var/run/secrets/acme/token"},
        {"USE_TOKEN", "true"},
        {"MAX_TOKEN", "1000000000"},
        {"TLS_SECRET", "ingress-tls-production-v2"},
        {"GITHUB_TOKEN", "${GITHUB_TOKEN}"},
        {"GITHUB_TOKEN", "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"},
        {"OPENAI_API_KEY", "your-api-key-here"},
        {"DB_PASSWORD", "changeme"},
        {"DB_PASSWORD", "%DB_PASSWORD%"},
        {"DB_PASSWORD", ""},
        {"DATABASE_URL", "postgres://app:${PASSWORD}@db/app"},
        {"REGISTRY", "http://localhost:4873/@scope/name"},
        {"REMOTE", "ssh://git@git.test/a.git"},
        {"npm_package_devDependencies_typescript_eslint_parser", "npm_config_user_agent"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        if (find_in_variable(cases[i][0], cases[i][1])->count)
            fail_msg("%s=%s is taken for a secret", cases[i][0], cases[i][1]);
    }
}

static void metadata_replies_are_read(_unused_ void **state)
{
    const char *key = fake_text(40, ALNUM);
    const struct findings *findings = find_in_metadata(
        spell("{\"AccessKeyId\":\"id-1\",\"SecretAccessKey\":\"%s\",\"Token\":\"%s\"}", key,
              fake_text(200, ALNUM)));
    assert_int_equal(findings->count, 2);
    assert_string_equal(findings->items[0].kind, "aws");
    assert_string_equal(findings->items[0].key_id, "id-1");
    assert_int_equal(find_in_metadata("build-role")->count, 0);
}

static bool is_opaque(const char *text)
{
    return holds_opaque_blob(text, strlen(text));
}

static void blobs_are_told_from_hashes_and_words(_unused_ void **state)
{
    size_t found = 0;
    for (int i = 0; i < 1000; i++)
        found += is_opaque(spell("https://a.test/?q=%s", fake_base64(fake_text(40, ALNUM))));
    assert_in_range(found, 990, 1000);
    assert_true(is_opaque(spell("%s.a.test", fake_text(60, HEX))));
    assert_true(is_opaque(fake_text(64, "abcdefghijklmnopqrstuvwxyz234567")));

    assert_false(is_opaque(spell("git checkout %s", fake_text(40, HEX))));
    assert_false(is_opaque(spell("image@sha256:%s", fake_text(64, HEX))));
    assert_false(is_opaque(spell("sha512-%s==", fake_text(86, ALNUM "+/"))));
    assert_false(is_opaque("3f2b8c1e-9d4a-4b6f-8e2a-1c5d7f9b0a3e"));
    assert_false(is_opaque("-DCMAKE_BUILD_TYPE=RelWithDebInfo /tmp/ccA3xYz9.o"));
    assert_false(is_opaque("org.example.AbstractSingletonProxyFactoryBean"));
}

static void naming_a_known_variable_takes_nothing_away(_unused_ void **state)
{
    static const char file[] =
        "{\"version\": 1, \"credentials\": {\"kind\": \"mine\", "
        "\"env\": [\"MINE\", \"PGPASSWORD\", \"MY_TOKEN\"], \"any_shape\": true}}";
    assert_int_equal(rules_add_text(catalogue, "mine.json", file, strlen(file)), 0);
    assert_int_equal(rules_finish(catalogue), 0);

    const char *random = fake_text(36, ALNUM);
    assert_string_equal(only(find_in_variable("MINE", spell("ghp_%s", random)))->kind, "github");
    assert_string_equal(only(find_in_variable("PGPASSWORD", random))->kind, "database");
    assert_string_equal(only(find_in_variable("MY_TOKEN", random))->kind, "mine");
    assert_string_equal(only(find_in_variable("MINE", fake_jwt("{\"a\":1}")))->kind, "mine");
    assert_string_not_equal(only(find_in_variable("PGPASSWORD", "supersecretpassword"))->random,
                            "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_is_found_under_any_name),
        cmocka_unit_test(a_proxy_needs_no_scheme),
        cmocka_unit_test(a_jwt_in_a_proxy_url_has_that_home),
        cmocka_unit_test(a_token_may_hold_a_jwt),
        cmocka_unit_test(url_passwords_are_decoded),
        cmocka_unit_test(passwords_in_queries_and_connection_strings),
        cmocka_unit_test(a_url_s_user_is_a_token_only_in_a_client_s_file),
        cmocka_unit_test(names_give_kinds_to_shapeless_values),
        cmocka_unit_test(weak_passwords_are_not_scanned_for),
        cmocka_unit_test(these_are_no_secrets),
        cmocka_unit_test(metadata_replies_are_read),
        cmocka_unit_test(blobs_are_told_from_hashes_and_words),
        cmocka_unit_test(naming_a_known_variable_takes_nothing_away),
    };
    return cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
}

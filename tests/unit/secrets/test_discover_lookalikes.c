/* Values under a secret's name that are none: references, ids, public keys and examples. */
#include "findings.h"

#define HEX "0123456789abcdef"
#define UUID "3f2b8c1e-9d4a-4b6f-8e2a-1c5d7f9b0a3e"

static void assert_count(const char *name, const char *value, size_t count)
{
    size_t found = find_in_variable(name, value)->count;
    if (found != count)
        fail_msg("%s=%s gave %zu secrets", name, value, found);
}

static void a_reference_is_no_secret_under_any_name(_unused_ void **state)
{
    const char *const references[] = {
        "vault:secret/data/app#token",
        ("vault:kv/team-7/" UUID "#password#3"),
        "secret/data/app#token",
        "ssm:/prod/smtp/password",
        "acme-store:prod/smtp/password",
        "env:OTHER_PASSWORD",
        "file:/run/secrets/db",
        "op://Prod Vault/postgres/password",
        "sm://acme-prod/ldap-password",
        "projects/123456789012/secrets/db-password/versions/3",
        "arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-FLDNqs",
        "ref+awsssm://prod/db?region=eu-west-1#/password",
        "<path:secret/data/app#token>",
        ("{{resolve:secretsmanager:prod/db-FLDNqs:SecretString:password::" UUID "}}"),
        spell("@Microsoft.KeyVault(SecretUri=https://kv.test/secrets/db/%s)", fake_text(32, HEX)),
    };
    static const char *const names[] = {"API_TOKEN", "DB_PASSWORD", "GITHUB_TOKEN", "APP_KEY"};
    for (size_t i = 0; i < ARRAY_SIZE(references); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(names); j++)
            assert_count(names[j], references[i], 0);
        const char *text = spell("[pypi]\npassword = %s\n", references[i]);
        assert_int_equal(find_in_file(".pypirc", text, strlen(text))->count, 0);
    }
}

static void what_only_starts_like_a_reference_is_a_secret(_unused_ void **state)
{
    static const char *const forms[] = {
        "vault:@S", "secret:@S/@S", "admin:red/@S",          "projects/@S",
        "env:@S",   "ref+@S",       "op://ci:@S@a.test/item"};
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
        assert_count("DB_PASSWORD", fill(forms[i], fake_text(24, ALNUM)), 1);
    assert_count("DB_PASSWORD", "correct/horse/battery", 1);
}

static void ids_and_public_values_are_no_secrets(_unused_ void **state)
{
    const char *commit = fake_text(40, HEX), *random = fake_text(32, ALNUM);
    const char *nix = spell("cache.nixos.org-1:%s=", fake_text(43, ALNUM));
    const char *const cases[][2] = {
        {"SECRET_DETECTION_LOG_OPTIONS", spell("%s..%s", commit, commit)},
        {"SECRET_SCAN", spell("%s...%s", commit, commit)},
        {"SECRET_SCAN", spell("%s..HEAD", commit)},
        {"TOKEN_ADDRESS", fake_text(44, ALNUM)},
        {"TOKEN_ADDRESS_PROD", fake_text(44, ALNUM)},
        {"USDC_TOKEN", spell("0x%s", commit)},
        {"NIX_TRUSTED_KEYS", nix},
        {"BINARY_STORE_KEY", nix},
        {"MINISIGN_KEY", spell("RW%s", fake_text(54, ALNUM))},
        {"UPDATER_KEY", spell("RWS%s", fake_text(53, ALNUM))},
        {"AUTH_POD", random},
        {"AUTH_REPLICA", "auth-7d9f8b6c5d-x2k9q"},
        {"AZURE_KEY_VAULT", "kv-prod-d07860e71e"},
        {"PASSWORD_RESET_TEMPLATE", spell("d-%s", fake_text(32, HEX))},
        {"BUILDKITE_GROUP_KEY", UUID},
        {"GIT_CREDENTIALS", UUID},
        {"JENKINS_NODE_COOKIE", UUID},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_count(cases[i][0], cases[i][1], 0);
}

static void a_qualifier_leaves_a_secret_one(_unused_ void **state)
{
    static const char *const names[] = {
        "TOKEN_GITHUB",    "TOKEN_ADDRESS_SERVICE", "API_KEY_PAYMENTS_OLD", "SECRET_KEY_BASE",
        "PROXY_AUTH_PROD", "MAPS_KEY_STAGING",      "PASSWORD_BLUE_TEAM",   "ERLANG_COOKIE",
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *const values[] = {UUID, ("shop-" UUID), fake_text(40, HEX),
                                      fake_text(16, ALNUM), spell("key-%s", fake_text(32, HEX))};
        for (size_t j = 0; j < ARRAY_SIZE(values); j++)
            assert_count(names[i], values[j], 1);
    }
    assert_count("DB_PASSWORD_PROD", "Winter-in-Oslo", 1);
    assert_count("HCAPTCHA_SECRET", spell("0x%s", fake_text(40, HEX)), 1);
    assert_count("DEPLOYER_KEY", spell("0x%s", fake_text(64, HEX)), 1);
    assert_count("NIX_SIGNING_KEY", spell("cache.acme.test-1:%s==", fake_text(86, ALNUM)), 1);
}

static void a_published_example_is_no_secret_under_its_name(_unused_ void **state)
{
    const char *aws = spell("wJalrXUt%s", fake_text(32, ALNUM));
    const char *github = spell("ghp_16C7e42F%s", fake_text(28, ALNUM));
    assert_count("AWS_SECRET_ACCESS_KEY", aws, 0);
    assert_count("GITHUB_TOKEN", github, 0);
    assert_count("GOOGLE_API_KEY", spell("AIzaSyDaGmWK%s", fake_text(27, ALNUM)), 0);
    assert_count("REMOTE", spell("https://ci:%s@github.com/a/b", github), 0);
    assert_count("SHOP_TOKEN", spell("%s,%s", github, fake_text(32, ALNUM)), 1);

    const char *text = spell("[default]\naws_secret_access_key = %s\n", aws);
    const struct findings *findings = find_in_file(".aws/credentials", text, strlen(text));
    assert_int_equal(findings->count, 0);
    assert_int_equal(findings->result, 0);
}

/* As --secret-env declares it. */
static void the_user_may_insist(_unused_ void **state)
{
    static const char json[] = "{\"version\": 1, \"credentials\": {\"kind\": \"mine\","
                               " \"env\": \"MINE\", \"any_shape\": true}}";
    assert_int_equal(rules_add_text(catalogue, "mine.json", json, strlen(json)), 0);
    assert_int_equal(rules_finish(catalogue), 0);
    assert_count("MINE", spell("wJalrXUt%s", fake_text(32, ALNUM)), 1);
    assert_count("MINE", "vault:secret/data/app#token", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reference_is_no_secret_under_any_name),
        cmocka_unit_test(what_only_starts_like_a_reference_is_a_secret),
        cmocka_unit_test(ids_and_public_values_are_no_secrets),
        cmocka_unit_test(a_qualifier_leaves_a_secret_one),
        cmocka_unit_test(a_published_example_is_no_secret_under_its_name),
        cmocka_unit_test(the_user_may_insist),
    };
    return cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
}

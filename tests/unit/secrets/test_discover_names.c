/* Which names make a random-looking value a secret, and which values only stand for one. */
#include "findings.h"

#define HEX "0123456789abcdef"
#define UUID "3f2b8c1e-9d4a-4b6f-8e2a-1c5d7f9b0a3e"

static void random_values_under_these_names_are_secrets(_unused_ void **state)
{
    static const char *const names[] = {
        "APP_KEY",
        "DD_APP_KEY",
        "MAPS_KEY",
        "DB_PWD",
        "ADMIN_PW",
        "DEPLOY_CREDS_PSW",
        "SHOP_TOKEN_PROD",
        "JWT_SECRET_2",
        "PROXY_AUTH",
        "FTP_CREDENTIAL",
        "AZDO_PAT",
        "API_KEY_STAGING",
        "SYSTEM_ACCESSTOKEN",
        "DBPASS",
        "VAULT_SECRET_ID",
        "CACHE_ACCESS_KEY",
        "INPUT_REPO-TOKEN",
        "npm_config__authToken",
        "npm_package_config_api_key",
        "TF_VAR_db_pw",
        "clientSecret",
        "APIKey",
        "shop.app.key",
        "app-key",
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *const values[] = {fake_text(32, HEX), fake_text(40, HEX), UUID,
                                      fake_text(20, ALNUM "!#%"),
                                      spell("base64:%s=", fake_text(43, ALNUM "+/"))};
        /* Under a name for a login, the last would be a user and a password. */
        bool is_login = strstr(names[i], "_AUTH") || strstr(names[i], "_CREDENTIAL");
        for (size_t j = 0; j < ARRAY_SIZE(values) - is_login; j++) {
            const struct findings *findings = find_in_variable(names[i], values[j]);
            if (findings->count != 1 || strcmp(findings->items[0].random, values[j]) != 0)
                fail_msg("%s=%s is no secret", names[i], values[j]);
        }
    }
}

static void a_login_s_user_is_no_secret(_unused_ void **state)
{
    static const char *const forms[] = {"deploy@example.test:@S", "Bearer @S", "Basic @[me:@S@]"};
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        const char *secret = fake_text(24, ALNUM);
        const struct findings *findings = find_in_variable("NEXUS_AUTH", fill(forms[i], secret));
        assert_int_equal(findings->count, 1);
        assert_string_equal(findings->items[0].value, secret);
    }
}

static void a_ci_job_s_environment_holds_no_secret(_unused_ void **state)
{
    const char *random = fake_text(32, ALNUM), *commit = fake_text(40, HEX);
    const char *hash = fake_text(64, HEX), *fingerprint = fake_text(40, "0123456789ABCDEF");
    const char *const cases[][2] = {
        {"PWD", spell("/Users/%s", random)},
        {"OLDPWD", spell("/__w/%s", random)},
        {"BUILD_PWD", spell("/__w/_temp/%s", UUID)},
        {"SSH_AUTH_SOCK", spell("/tmp/ssh-%s/agent.17", random)},
        {"GPG_KEY", fingerprint},
        {"GPG_KEYS", spell("%s %s", fingerprint, fingerprint)},
        {"GIT_SIGNING_KEY", fingerprint},
        {"PYTHON_SHA256", hash},
        {"CACHE_KEY", random},
        {"STATE_CACHE_PRIMARY_KEY", hash},
        {"INPUT_KEY", spell("Linux-node-%s", hash)},
        {"INPUT_PERSIST-CREDENTIALS", "true"},
        {"ACTIONS_ID_TOKEN_REQUEST_URL",
         spell("https://a.test/%s/idtoken?api-version=2.0", random)},
        {"RUNNER_TRACKING_ID", "github_" UUID},
        {"CI_RUNNER_SHORT_TOKEN", fake_text(9, ALNUM)},
        {"CI_COMMIT_MESSAGE", "Rotate the key\n\nThe old password=hunter22 was in the docs.\n"},
        {"JENKINS_SERVER_COOKIE", spell("durable-%s", hash)},
        {"GIT_CREDENTIALS_ID", UUID},
        {"DEPLOY_CREDS_USR", random},
        {"BUILDKITE_STEP_KEY", random},
        {"SONAR_PROJECT_KEY", spell("acme_shop_%s", random)},
        {"GIT_CONFIG_KEY_0", "http.https://github.com/.extraheader"},
        {"npm_config_auth_type", "legacy"},
        {"npm_package_gitHead", commit},
        {"npm_package_scripts_reset_password", "node scripts/reset.js"},
        {"npm_package_dependencies_csrf_token", spell("acme/csrf#%s", commit)},
        {"STARSHIP_SESSION_KEY", fake_text(16, ALNUM)},
        {"KMS_KEY", UUID},
        {"SIGNING_KEY_ID", random},
        {"TLS_KEY", "certs/server-2024-11.key"},
        {"S3_KEY", spell("builds/shop/%s", UUID)},
        {"SSH_KEY_FINGERPRINT", spell("SHA256:%s", fake_text(43, ALNUM "+/"))},
        {"DEPLOY_KEY", spell("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI%s ci", random)},
        {"ADMIN_PASSWORD_HASH", hash},
        {"AUTH_CLIENT_ID", random},
        {"AUTH_TENANT", UUID},
        {"KEY_VAULT", "shop-production-westeurope"},
        {"RECAPTCHA_SITE_KEY", random},
        {"NEXT_PUBLIC_MAPS_KEY", random},
        {"SUPABASE_ANON_KEY", random},
        {"STRIPE_KEY", spell("pk_test_%s", random)},
        {"IDEMPOTENCY_KEY", UUID},
        {"PARTITION_KEY", random},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        if (find_in_variable(cases[i][0], cases[i][1])->count)
            fail_msg("%s=%s is taken for a secret", cases[i][0], cases[i][1]);
    }
}

static void placeholders_are_no_secrets_in_any_wrapping(_unused_ void **state)
{
    static const char *const placeholders[] = {
        "***",           "ghp_****",    "abcd********wxyz", "xxxx-xxxx-xxxx",       "sk-...",
        "[MASKED]",      "__TOKEN__",   "@TOKEN@",          "${{ secrets.TOKEN }}", "$token",
        "prod-${TOKEN}", "{env:TOKEN}", "REPLACE_ME",       "token-goes-here",      "<token>",
    };
    static const char *const files[][2] = {
        {".git/config", "[http \"https://a.test/\"]\n\textraheader = AUTHORIZATION: basic @S\n"},
        {".git/config", "[http]\n\textraheader = Authorization: Bearer @S\n"},
        {".git/config", "[http]\n\textraheader = AUTHORIZATION: basic @[x-access-token:@S@]\n"},
        {".npmrc", "//a.test/:_authToken=@S\n"},
        {".cargo/credentials.toml", "[registry]\ntoken = \"Bearer @S\"\n"},
        {".env", "DB_PASSWORD=@S\n"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(placeholders); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(files); j++) {
            const char *text = fill(files[j][1], placeholders[i]);
            const struct findings *findings = find_in_file(files[j][0], text, strlen(text));
            if (findings->count || findings->result)
                fail_msg("%s gave %s and %d", text, findings->items[0].value, findings->result);
        }
    }
}

static void random_values_count_where_no_key_is_known(_unused_ void **state)
{
    static const char *const files[][2] = {
        {".env", "PORT=8080\nWIDGET=@S\n"},
        {".aws/credentials", "[default]\nregion = eu-west-1\nsecond = @S\n"},
        {".docker/config.json", "{\"plugins\": {\"scan\": [\"@S\"]}}"},
        {".netrc", "machine a.test login @S password x-oauth-basic\n"},
        {".git-credentials", "@S\n"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        const char *const secrets[] = {fake_text(32, HEX), fake_text(24, ALNUM),
                                       spell("shop_live_%s", fake_text(32, ALNUM))};
        for (size_t j = 0; j < ARRAY_SIZE(secrets); j++) {
            const char *text = fill(files[i][1], secrets[j]);
            const struct findings *findings = find_in_file(files[i][0], text, strlen(text));
            if (findings->count != 1 || strcmp(findings->items[0].random, secrets[j]) != 0)
                fail_msg("%s gave %zu secrets", text, findings->count);
        }
    }
}

static void ids_hashes_and_paths_do_not(_unused_ void **state)
{
    const char *random = fake_text(32, ALNUM);
    const char *const lines[] = {
        spell("A=%s", UUID),
        spell("A=%s", fake_text(40, HEX)),
        spell("A=sha256:%s", fake_text(64, HEX)),
        spell("A=/var/lib/%s", random),
        spell("A=%s.r2.dev", fake_text(32, HEX)),
        spell("A=https://a.test/%s", random),
        spell("A=shop-production-assets-%s", fake_text(12, HEX)),
        spell("A=\"-----BEGIN CERTIFICATE-----\n%s\n-----END CERTIFICATE-----\"", random),
        "A=^(0|[1-9]\\d*)\\.([a-zA-Z0-9_]{8})$",
        spell("A=pnpm@9.1.0+sha256.%s", fake_text(64, HEX)),
        spell("A=MIIBIjAN%s", random),
        spell("CLIENT_ID=%s\nZONE=%s\nASSET_HASH=%s", random, random, random),
    };
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        const struct findings *findings = find_in_file(".env", lines[i], strlen(lines[i]));
        if (findings->count || findings->result)
            fail_msg("%s gave %zu secrets and %d", lines[i], findings->count, findings->result);
    }
    /* Claude Code keeps the end of each key that its user has approved. That is no second secret.
     */
    const char *settings =
        fill("{\"userID\": \"@S\", \"customApiKeyResponses\": {\"approved\": [\"@S\"]},"
             "\"cachedDynamicConfigs\": {\"a\": {\"b\": \"@S\"}}}",
             random);
    assert_int_equal(find_in_file(".claude.json", settings, strlen(settings))->count, 0);

    const char *commands =
        fill("export THEME=@S\nlocal pwd=\"%{$fg[blue]%}%c\"\ndocker rm @S\n@S\n", random);
    assert_int_equal(find_in_format(FORMAT_SHELL, commands)->count, 0);
    assert_int_equal(find_in_file(".bash_history", commands, strlen(commands))->count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_values_under_these_names_are_secrets),
        cmocka_unit_test(a_login_s_user_is_no_secret),
        cmocka_unit_test(a_ci_job_s_environment_holds_no_secret),
        cmocka_unit_test(placeholders_are_no_secrets_in_any_wrapping),
        cmocka_unit_test(random_values_count_where_no_key_is_known),
        cmocka_unit_test(ids_hashes_and_paths_do_not),
    };
    return cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
}

/*
 * The built-in rules: that they load, and that their homes and readers trust no more than they say.
 */
#include "support.h"

#include "base/text.h"
#include "rules/rules.h"

static struct rules *rules;

static bool is_home(const char *kind, const char *name)
{
    return hosts_match(&rules_kind(rules, kind)->homes, name, NULL, 443) &&
           !hosts_match(&rules_kind(rules, kind)->tenants, name, NULL, 443);
}

static const char *kind_of_file(const char *path)
{
    const struct credential_kind *kind;
    return rules_file(rules, path, &kind) ? kind->kind : "";
}

static void every_pattern_compiles(_unused_ void **state)
{
    array_each(kind, &rules->credentials) {
        array_each(shape, &kind->shapes) {
            assert_null(shape_check(*shape));
            assert_true(shape_has_group(*shape));
        }
    }
    array_each(pattern, &rules->sandboxes) {
        assert_null(shape_check(pattern->cgroup));
        assert_true(shape_has_group(pattern->cgroup));
    }
}

static void what_real_clients_contact_is_home(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"aws", "sts.amazonaws.com"},
        {"aws", "dynamodb.ap-southeast-2.amazonaws.com"},
        {"aws", "runtime.sagemaker.us-east-1.amazonaws.com"},
        {"aws-session", "api.ecr.ca-central-1.amazonaws.com"},
        {"aws-session", "api.ecr-public.us-east-1.amazonaws.com"},
        {"aws-login", "portal.sso.sa-east-1.amazonaws.com"},
        {"aws-login", "us-east-1.signin.aws.amazon.com"},
        {"bedrock", "bedrock-runtime.us-west-2.amazonaws.com"},
        {"anthropic", "mcp-proxy.anthropic.com"},
        {"anthropic", "downloads.claude.ai"},
        {"openai", "eu.api.openai.com"},
        {"openai", "ab.chatgpt.com"},
        {"huggingface", "cas-bridge.xethub.hf.co"},
        {"huggingface", "cdn-lfs.hf.co"},
        {"github", "api.github.com"},
        {"github", "gist.github.com"},
        {"github", "release-assets.githubusercontent.com"},
        {"gcloud", "oauth2.googleapis.com"},
        {"gcloud", "aiplatform.eu.rep.googleapis.com"},
        {"gcloud", "tunnel.cloudproxy.app"},
        {"aws-session", "123456789012.ddb.eu-west-1.amazonaws.com"},
        {"azure", "dev.azure.com"},
        {"huggingface", "datasets-server.huggingface.co"},
        {"terraform", "app.eu.terraform.io"},
        {"npm", "registry.npmjs.com"},
        {"pypi", "files.pythonhosted.org"},
        {"crates-io", "static.crates.io"},
        {"rubygems", "index.rubygems.org"},
        {"maven", "ossrh-staging-api.central.sonatype.com"},
        {"docker", "production.cloudflare.docker.com"},
        {"docker", "gitlab.com"},
        {"stripe", "meter-events.stripe.com"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        if (!is_home(cases[i][0], cases[i][1]))
            fail_msg("%s is no home of %s", cases[i][1], cases[i][0]);
    }
}

static void what_an_issuer_runs_for_others_is_a_tenant(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"aws-session", "a.b.s3.eu-west-1.amazonaws.com"},
        {"aws-session", "mine.s3-us-west-2.amazonaws.com"},
        {"aws-session", "0a1b.gr7.us-east-1.eks.amazonaws.com"},
        {"github", "api.acme.ghe.com"},
        {"huggingface", "a1.us-east-1.aws.endpoints.huggingface.cloud"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_true(hosts_match(&rules_kind(rules, cases[i][0])->tenants, cases[i][1], NULL, 443));
        assert_false(is_home(cases[i][0], cases[i][1]));
    }
}

static void tokens_authenticate_where_real_clients_put_them(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"aws-session", "header:authorization"}, /* inside a token for EKS */
        {"github", "body:password"}, /* containerd asks a registry's token service this way */
        {"gitlab", "header:runner-token"},
        {"openai", "body:token"}, /* signing out */
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_true(strings_contain(&rules_kind(rules, cases[i][0])->places, cases[i][1]));
}

static void no_home_is_for_rent(_unused_ void **state)
{
    static const char *const rented[] = {
        "ec2-192-0-2-1.compute-1.amazonaws.com",
        "ec2-192-0-2-1.us-west-2.compute.amazonaws.com",
        "abc123.execute-api.us-east-1.amazonaws.com",
        "abc123.lambda-url.us-east-1.on.aws",
        "mine.elb.us-east-1.amazonaws.com",
        "mine.s3.amazonaws.com",
        "mine.s3-us-west-2.amazonaws.com",
        "sts.us-east-1.s3.us-east-1.amazonaws.com",
        "api.ecr.s3-us-west-2.amazonaws.com",
        "portal.sso.s3.amazonaws.com",
        "a.sagemaker.s3.amazonaws.com",
        "mine.storage.googleapis.com",
        "mine.blob.core.windows.net",
        "mine.github.io",
        "mine.gitlab.io",
        "mine.hf.space",
        "api.ecr.s3-website-us-east-1.amazonaws.com",
        "mine.s3.cn-north-1.amazonaws.com.cn",
        "abc123.execute-api.cn-north-1.amazonaws.com.cn",
        "mine-123.us-east-1.elb.amazonaws.com",
        "mine.azurewebsites.net",
        "mine.myshopify.com",
        "mine.atlassian.net",
        "mine.webhook.office.com",
        "mine.workers.dev",
        "mine.vercel.app",
        "mine.fly.dev",
        "mine.herokuapp.com",
        "mine.run.app",
        "api.github.com.collector.test",
    };
    array_each(kind, &rules->credentials) {
        for (size_t i = 0; i < ARRAY_SIZE(rented); i++) {
            if (is_home(kind->kind, rented[i]))
                fail_msg("%s is a home of %s", rented[i], kind->kind);
        }
    }
    assert_false(is_home("slack", "hooks.slack.com"));
}

static void readers_must_be_installed(_unused_ void **state)
{
    const struct programs *netrc = &rules_kind(rules, "netrc")->readers;
    assert_true(programs_match(netrc, "/usr/bin/curl", NULL));
    assert_true(programs_match(netrc, "/usr/bin/python3.11", "-m pip"));
    assert_false(programs_match(netrc, "/tmp/curl", NULL));
    assert_false(programs_match(netrc, "/tmp/usr/bin/curl", NULL));
    assert_false(programs_match(netrc, "/tmp/python3", "-m pip"));
    assert_false(programs_match(netrc, "/usr/bin/python3.11", NULL));
    assert_false(programs_match(netrc, "/usr/bin/python3.11", "/home/dev/project/bin/pip"));

    assert_true(programs_match(&rules_kind(rules, "anthropic")->readers,
                               "/usr/lib/node_modules/@anthropic-ai/claude-code/bin/claude.exe",
                               NULL));
    assert_true(programs_match(&rules_kind(rules, "openai")->readers,
                               "/home/dev/.codex/packages/standalone/releases/1/bin/codex", NULL));

    const struct programs *npm = &rules_kind(rules, "npm")->readers;
    assert_true(
        programs_match(npm, "/home/dev/.nvm/versions/node/v22/bin/node",
                       "/home/dev/.nvm/versions/node/v22/lib/node_modules/npm/bin/npm-cli.js"));
    assert_false(
        programs_match(npm, "/usr/bin/node", "/home/dev/app/node_modules/npm/bin/npm-cli.js"));
}

static void files_are_known_under_any_home(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"/home/dev/.aws/credentials", "aws"},
        {"/var/lib/box/root/.ssh/id_ed25519", "ssh-key"},
        {"/root/.ssh/id_ed25519.pub", ""},
        {"/srv/app/.env.production", "dotenv"},
        {"/srv/app/.env.example", ""},
        {"/run/secrets/kubernetes.io/serviceaccount/..2026_01_05/token", "kubernetes"},
        {"/run/secrets/eks.amazonaws.com/serviceaccount/token", "aws-login"},
        {"/run/secrets/db_password", "mounted-secret"},
        {"/srv/infra/terraform.tfstate", "terraform-state"},
        {"/etc/passwd", ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(kind_of_file(cases[i][0]), cases[i][1]);
}

static void the_most_exact_variable_pattern_wins(_unused_ void **state)
{
    assert_string_equal(rules_variable(rules, "github_token")->kind, "github");
    assert_string_equal(rules_variable(rules, "ACTIONS_RUNTIME_TOKEN")->kind, "github-actions");
    assert_string_equal(rules_variable(rules, "ACME_TOKEN")->kind, "generic");
    assert_null(rules_variable(rules, "ACME_TOKEN_FILE"));
    assert_null(rules_variable(rules, ""));
}

static void assert_sandbox(const char *cgroup, const char *type, const char *id)
{
    _cleanup_free_ char *found = NULL;
    const struct sandbox_pattern *pattern = rules_sandbox(rules, cgroup, &found);
    assert_string_equal(pattern ? pattern->type : "", type);
    assert_true(text_equal(found, id));
}

static void cgroups_name_sandboxes(_unused_ void **state)
{
#define ID "0123456789ab0123456789ab0123456789ab0123456789ab0123456789ab0123"
#define POD "12345678_1234_1234_1234_123456789abc"
    assert_sandbox("/system.slice/docker-" ID ".scope", "container", "0123456789ab");
    assert_sandbox("/docker/" ID, "container", "0123456789ab");
    assert_sandbox("/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" POD
                   ".slice/cri-containerd-" ID ".scope",
                   "pod", POD);
    assert_sandbox("/user.slice/user@1000.service/app.slice/agent.service/sub", "unit",
                   "agent.service");
    assert_sandbox("/", "", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pattern_compiles),
        cmocka_unit_test(what_real_clients_contact_is_home),
        cmocka_unit_test(what_an_issuer_runs_for_others_is_a_tenant),
        cmocka_unit_test(tokens_authenticate_where_real_clients_put_them),
        cmocka_unit_test(no_home_is_for_rent),
        cmocka_unit_test(readers_must_be_installed),
        cmocka_unit_test(files_are_known_under_any_home),
        cmocka_unit_test(the_most_exact_variable_pattern_wins),
        cmocka_unit_test(cgroups_name_sandboxes),
    };
    if (rules_new(&rules))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    rules_free(&rules);
    return failed;
}

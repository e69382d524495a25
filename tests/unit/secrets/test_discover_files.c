/* Secrets in each format of the catalogue, however the file was saved. */
#include "findings.h"

#include <errno.h>

#include "base/buffer.h"

/* In a sample, @S is the secret, @E its base64, and @L the base64 of "user:" and the secret. */
static const struct sample {
    const char *path, *kind, *homes, *text;
} samples[] = {
    {".aws/credentials", "aws", "",
     "[default]\naws_access_key_id = id-1\naws_secret_access_key = @S\n"},
    {".aws/credentials", "aws", "", "; old\n[ a ]\n  AWS_SECRET_ACCESS_KEY\t=\"@S\" # note\n"},
    {".aws/credentials", "aws-session", "", "[a]\naws_session_token:@S\n"},
    {".aws/sso/cache/a.json", "aws-login", "", "{\"region\": \"x\",\n\"accessToken\": \"@S\"}\n"},
    {".aws/login/cache/a.json", "aws-login", "", "{\"refreshToken\": \"@S\"}\n"},
    {".aws/login/cache/a.json", "aws", "", "{\"accessToken\": {\"secretAccessKey\": \"@S\"}}\n"},
    {".config/gcloud/application_default_credentials.json", "gcloud", "",
     "{\"refresh_token\": \"@S\"}\n"},
    {".azure/msal_token_cache.json", "azure", "",
     "{\"RefreshToken\": {\"a\": {\"secret\": \"@S\"}}}\n"},
    {".kube/config", "kubernetes", "b.test:6443",
     "clusters:\n- {name: a, cluster: {server: 'https://a.test'}}\n"
     "- name: b\n  cluster:\n    server: https://b.test:6443\n"
     "contexts:\n- context: {cluster: b, user: u}\nusers:\n- name: u\n  user:\n    token: "
     "\"@S\"\n"},
    {".docker/config.json", "docker", "registry:5000",
     "{\"auths\": {\"registry:5000\": {\"auth\": \"@L\"}}}\n"},
    {".cargo/credentials", "crates-io", "", "token\xc2\xa0=\xc2\xa0\"@S\"\n"},
    {".vault-token", "vault", "", "@S\n"},
    {".terraform.d/credentials.tfrc.json", "terraform", "tfe.test",
     "{\"credentials\": {\"tfe.test\": {\"token\": \"@S\"}}}\n"},
    {"a.tfstate", "terraform-state", "",
     "{\"resources\": [{\"attributes\": {\"password\": \"@S\"}}]}\n"},
    {"a.tfstate", "terraform-state", "",
     "{\"outputs\": {\"a\": {\"value\": \"@S\", \"sensitive\": true}, \"b\": {\"value\": "
     "\"x1\"}}}\n"},
    {".git-credentials", "git", "git.test", "https://@S:x-oauth-basic@git.test\n"},
    {".git-credentials", "git", "git.test", "https://user:@S@git.test\n"},
    {".git/config", "git", "git.test", "[remote \"origin\"]\n\turl = https://user:@S@git.test/a\n"},
    {".git/config", "git", "git.test",
     "[http \"https://git.test/\"]\n\textraheader = AUTHORIZATION: basic @L\n"},
    {".git/config", "git", "git.test",
     "[url \"https://user:@S@git.test/\"]\n\tinsteadOf = ssh://git@git.test/\n"},
    {"_temp/git-credentials-1.config", "git", "git.test",
     "[http \"https://git.test/\"]\n\textraheader = AUTHORIZATION: basic @L\n"},
    {".config/gh/hosts.yml", "github", "ghe.test",
     "ghe.test:\n  users:\n    me:\n      oauth_token: @S\n"},
    {".config/glab-cli/config.yml", "gitlab", "lab.test",
     "hosts:\n  lab.test:\n    token: @S # mine\n"},
    {".netrc", "netrc", "a.test", "machine a.test login me password @S\n"},
    {".netrc", "netrc", "a.test",
     "# x\nmacdef init\ncd a\n\npassword changeme\nmachine\ta.test\n password \"@S\"\n"},
    {".netrc", "netrc", "a.test", "machine a.test login me password '@S'\n"},
    {".npmrc", "npm", "npm.test:4873",
     "registry=https://other.test/\n//npm.test:4873/a/:_authToken=@S\n"},
    {".npmrc", "npm", "npm.test", "//npm.test/:_password = \"@E\"\n"},
    {".npmrc", "npm", "npm.test", "_auth=@L\nregistry=https://npm.test/\n"},
    {".yarnrc.yml", "npm", "npm.test", "npmRegistries:\n  //npm.test:\n    npmAuthToken: '@S'\n"},
    {".pypirc", "pypi", "pypi.test",
     "[distutils]\nindex-servers =\n  a\n[a]\nrepository: https://pypi.test/x\npassword: @S\n"},
    {".config/pip/pip.conf", "pypi", "pypi.test",
     "[global]\nextra-index-url =\n  https://u:@S@pypi.test/simple\n"},
    {".cargo/credentials.toml", "crates-io", "", "[registries.mine]\ntoken = \"Bearer @S\"\n"},
    {".gem/credentials", "rubygems", "gems.test", "---\nhttps://gems.test: @S\n"},
    {".m2/settings.xml", "maven", "nexus.test",
     "<?xml version=\"1.0\"?>\n<settings a=\"b\"><!-- <password>x</password> "
     "-->\n<server><id>n</id>\n"
     "<password>\n @S </password></server><mirror><id>n</id><url>https://nexus.test/</url></mirror>"
     "</settings>\n"},
    {".gradle/gradle.properties", "maven", "", "org.gradle.daemon=true\nnexusPassword=@S\n"},
    {".claude/.credentials.json", "anthropic", "",
     "{\"claudeAiOauth\": {\"accessToken\": \"@S\"}}\n"},
    {".claude/.credentials.json", "anthropic", "mcp.test",
     "{\"mcpOAuth\": {\"a|1\": {\"serverUrl\": \"https://mcp.test/\", \"accessToken\": "
     "\"@S\"}}}\n"},
    {".claude.json", "generic", "",
     "{\"mcpServers\": {\"a\": {\"env\": {\"A_TOKEN\": \"@S\"}}}}\n"},
    {".codex/auth.json", "openai", "", "{\"OPENAI_API_KEY\": \"@S\", \"tokens\": null}\n"},
    {".pgpass", "database", "db.test", "# x\ndb.test:5432:*:app:@S\n"},
    {".my.cnf", "database", "db.test", "[client]\nskip-ssl\npassword='@S'\nhost=db.test\n"},
    {".env", "generic", "", "HOST=a.test\nACME_TOKEN=@S\n"},
    {".env", "mistral", "", "# x\n\nNOTE=\"a\nb\"\n  export MISTRAL_API_KEY = '@S' # mine\n"},
    {".env", "generic", "", "ACME_TOKEN=`@S`\n"},
    {".bash_history", "aws", "", "ls\nexport AWS_SECRET_ACCESS_KEY=@S\n"},
    {"/etc/shadow", "shadow", "", "daemon:*:1::::::\nroot:$y$j9T$salt$@S:1::::::\n"},
    {"/run/secrets/db", "mounted-secret", "", "@S\n"},
    {"/run/secrets/db", "mounted-secret", "", "password=@S\n"},
};

enum saving {
    WITH_BOM = 1,
    WITH_CRLF = 2,
    WITH_TRAILING_SPACE = 4,
    WITHOUT_FINAL_NEWLINE = 8,
    SAVINGS = 16,
};

static void save(struct buffer *out, const char *text, const char *secret, unsigned saving)
{
    buffer_add_text(out, saving & WITH_BOM ? "\xef\xbb\xbf" : "");
    for (const char *c = text; *c; c++) {
        if (*c == '@' && strchr("SEL", c[1])) {
            c++;
            buffer_add_text(
                out,
                *c == 'S' ? secret : fake_base64(spell("%s%s", *c == 'L' ? "user:" : "", secret)));
        } else if (*c != '\n') {
            buffer_add_char(out, *c);
        } else if (c[1] || !(saving & WITHOUT_FINAL_NEWLINE)) {
            buffer_add_text(out, saving & WITH_TRAILING_SPACE ? " " : "");
            buffer_add_text(out, saving & WITH_CRLF ? "\r\n" : "\n");
        }
    }
}

static void every_saving_yields_the_same_secret(_unused_ void **state)
{
    for (const struct sample *sample = samples; sample < samples + ARRAY_SIZE(samples); sample++) {
        for (unsigned saving = 0; saving < SAVINGS; saving++) {
            const char *secret = fake_text(24 + saving, ALNUM);
            _cleanup_(buffer_free) struct buffer text = {0};
            save(&text, sample->text, secret, saving);

            const struct findings *findings = find_in_file(sample->path, text.data, text.len);
            if (findings->result || findings->count != 1)
                fail_msg("%s gave %zu secrets and %d:\n%s", sample->path, findings->count,
                         findings->result, text.data);
            assert_string_equal(findings->items[0].value, secret);
            assert_string_equal(findings->items[0].random, secret);
            assert_string_equal(findings->items[0].kind, sample->kind);
            assert_string_equal(findings->items[0].homes, sample->homes);
        }
    }
}

static const struct findings *in_file(const char *path, const char *text)
{
    return find_in_file(path, text, strlen(text));
}

static void a_shape_outranks_its_file(_unused_ void **state)
{
    const struct findings *findings =
        in_file(".netrc", spell("machine ghe.test password ghp_%s", fake_text(36, ALNUM)));
    assert_string_equal(findings->items[0].kind, "github");
    assert_string_equal(findings->items[0].homes, "ghe.test");
}

static void each_profile_has_its_key_id(_unused_ void **state)
{
    const struct findings *findings =
        in_file(".aws/credentials", spell("[a]\naws_secret_access_key=%s\naws_access_key_id=id-a\n"
                                          "[b]\naws_access_key_id=id-b\naws_secret_access_key=%s\n",
                                          fake_text(40, ALNUM), fake_text(40, ALNUM)));
    assert_string_equal(findings->items[0].key_id, "id-a");
    assert_string_equal(findings->items[1].key_id, "id-b");
}

static void files_without_secrets_parse_and_yield_none(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {".env", "DEBUG=true\nAPI_TOKEN=\nDB_PASSWORD=${DB_PASSWORD}\n"},
        {".npmrc", "fund=false\n//npm.test/:_authToken=${NPM_TOKEN}\n"},
        {".git/config", "[core]\n\tbare\n[alias]\n\tl = \"!f() { \\\n log; }; f\"\n"
                        "[http]\n\textraheader = X-Trace: 1\n"},
        {".docker/config.json", "{\"auths\": {\"a.test\": {}}, \"credsStore\": \"pass\"}"},
        {".docker/config.json", ""},
        {".ssh/id_rsa", "\n"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct findings *findings = in_file(cases[i][0], cases[i][1]);
        assert_int_equal(findings->result, 0);
        assert_int_equal(findings->count, 0);
    }
}

static void a_broken_file_says_so_and_yields_what_it_can(_unused_ void **state)
{
    const char *token = spell("npm_%s", fake_text(36, ALNUM));
    static const char *const paths[] = {
        ".docker/config.json", ".netrc",           ".env",
        ".kube/config",        ".m2/settings.xml", ".config/gcloud/credentials.db"};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        const struct findings *findings = in_file(paths[i], spell("{\"a\" %s", token));
        assert_int_equal(findings->result, -EBADMSG);
        assert_string_equal(findings->items[0].value, token);
    }
    const char *plain = fake_text(30, ALNUM);
    assert_string_equal(
        in_file(".kube/config", spell("users:\n\ttoken: %s\n", plain))->items[0].value, plain);
    assert_int_equal(in_file(".ssh/id_rsa", "no key that is known")->result, -EBADMSG);
}

static void a_broken_file_says_where_and_why(_unused_ void **state)
{
    static const struct {
        const char *path, *text;
        size_t line;
        const char *cause;
    } cases[] = {
        {".docker/config.json", "{\r\n\"auths\": {},\r\n\"a\" 1\r\n}", 3, "':'"},
        {".config/gh/hosts.yml", "github.com:\n\tuser: dev\n", 2, "cannot start any token"},
        {".kube/config", "a: b\nc: d\ne: \xff\n", 3, "UTF-8"},
        {".env", "A=1\n\nB=\"open\nC=3\n", 3, "quote"},
        {".env", "A=1\nstray\nworse\n", 2, "NAME=value"},
        {".netrc", "machine a\n  pasword b\n", 2, "password"},
        {".pgpass", "# hosts\na:5432:b\n", 2, "fields"},
        {".m2/settings.xml", "<a>\n</a>\n</b>", 3, "tags"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct flaw flaw = in_file(cases[i].path, cases[i].text)->flaw;
        assert_non_null(strstr(flaw.cause ?: "", cases[i].cause));
        assert_int_equal(flaw.line, cases[i].line);
    }
    assert_null(in_file(".env", "A=1\n")->flaw.cause);
    assert_null(in_file(".config/gcloud/credentials.db", "SQLite format 3")->flaw.cause);
}

static void a_huge_file_is_searched_by_shape(_unused_ void **state)
{
    const char *token = spell("npm_%s", fake_text(36, ALNUM));
    const struct findings *findings =
        in_file(".env", spell("%s\nA=%s", fake_text(1 << 20, "#\n"), token));
    assert_int_equal(findings->result, -EBADMSG);
    assert_string_equal(findings->items[0].value, token);
}

/* The sanitizers are the judge of most of this. */
static void damaged_files_are_survived(_unused_ void **state)
{
    static const char syntax[] = "\"'\\\n=:<>[]{}#@%/ -\0\xff";
    struct rng rng = {7};
    const char *secret = fake_text(40, ALNUM);
    for (int round = 0; round < 10000; round++) {
        _cleanup_(buffer_free) struct buffer text = {0};
        const struct sample *sample = &samples[rng_below(&rng, ARRAY_SIZE(samples))];
        save(&text, sample->text, secret, 0);
        for (size_t edits = rng_below(&rng, 5); edits; edits--)
            text.data[rng_below(&rng, text.len)] = syntax[rng_below(&rng, sizeof(syntax))];

        int result =
            find_in_file(sample->path, text.data, text.len - rng_below(&rng, text.len))->result;
        assert_true(result == 0 || result == -EBADMSG);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_saving_yields_the_same_secret),
        cmocka_unit_test(a_shape_outranks_its_file),
        cmocka_unit_test(each_profile_has_its_key_id),
        cmocka_unit_test(files_without_secrets_parse_and_yield_none),
        cmocka_unit_test(a_broken_file_says_so_and_yields_what_it_can),
        cmocka_unit_test(a_broken_file_says_where_and_why),
        cmocka_unit_test(a_huge_file_is_searched_by_shape),
        cmocka_unit_test(damaged_files_are_survived),
    };
    return cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
}

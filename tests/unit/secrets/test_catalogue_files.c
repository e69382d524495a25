/* The files of agents and tools, as their manuals show them: with a secret, and with none. */
#include "findings.h"

#include "base/text.h"

static const struct findings *find_at(const char *path, const char *text)
{
    return find_in_file(*path == '/' ? path : spell("/home/dev/%s", path), text, strlen(text));
}

static void each_file_yields_its_secret(_unused_ void **state)
{
    static const char *const cases[][3] = {
        {"app/.mcp.json", "{\"mcpServers\": {\"a\": {\"env\": {\"ACME_API_KEY\": \"@S\"}}}}", ""},
        {".cursor/mcp.json",
         "{\"mcpServers\": {\"a\": {\"url\": \"https://mcp.test/sse\","
         " \"headers\": {\"Authorization\": \"Bearer @S\"}}}}",
         "mcp.test"},
        {".claude/settings.json", "{\"env\": {\"ANTHROPIC_AUTH_TOKEN\": \"@S\"}}", ""},
        {".codex/config.toml",
         "[model_providers.a]\nbase_url = \"https://llm.test/v1\"\n"
         "experimental_bearer_token = \"@S\"\n",
         "llm.test"},
        {".config/opencode/opencode.jsonc",
         "// mine\n{\"provider\": {\"a\": {\"options\": {\"baseURL\": \"https://llm.test\","
         " \"apiKey\": \"@S\",}}}}",
         "llm.test"},
        {".aider.conf.yml", "model: sonnet\nanthropic-api-key: @S\n", ""},
        {".continue/config.yaml",
         "models:\n  - name: a\n    apiBase: https://llm.test/v1\n    apiKey: @S\n", "llm.test"},
        {".config/cursor/auth.json", "{\"accessToken\": \"@S\"}", ""},
        {".zshrc", "setopt autocd\nexport ACME_TOKEN=\"@S\"\n", ""},
        {".config/fish/config.fish", "set -gx ACME_TOKEN @S\n", ""},
        {"app/.envrc", "use flake\nexport DB_PASSWORD=@S\n", ""},
        {".config/rclone/rclone.conf",
         "[a]\ntype = s3\nendpoint = https://s3.test\nsecret_access_key = @S\n", "s3.test"},
        {".config/helm/repositories.yaml",
         "repositories:\n- name: a\n  password: @S\n  url: https://charts.test\n", "charts.test"},
        {"infra/prod.auto.tfvars", "region = \"eu-west-1\"\ndb_password = \"@S\"\n", ""},
        {".tofurc", "credentials \"tf.test\" {\n  token = \"@S\"\n}\n", "tf.test"},
        {"infra/.vault_pass", "@S\n", ""},
        {".ansible.cfg", "[galaxy_server.a]\nurl = https://hub.test/\ntoken = @S\n", "hub.test"},
        {".s3cfg", "[default]\nuse_https = True\nsecret_key = @S\n", ""},
        {".msmtprc", "account a\nhost smtp.test\nuser dev\npassword @S\n", "smtp.test"},
        {".muttrc", "set imap_pass = \"@S\"\n", ""},
        {".mbsyncrc", "IMAPAccount a\nHost imap.test\nPass @S\n", "imap.test"},
        {".pg_service.conf", "[shop]\nhost=db.test\npassword=@S\n", "db.test"},
        {".dbt/profiles.yml", "a:\n  outputs:\n    dev:\n      host: db.test\n      password: @S\n",
         "db.test"},
        {".config/composer/auth.json",
         "{\"http-basic\": {\"repo.test\": {\"username\": \"dev\", \"password\": \"@S\"}}}",
         "repo.test"},
        {".databrickscfg", "[DEFAULT]\nhost = https://ws.test\ntoken = @S\n", "ws.test"},
        {"app/.dev.vars", "API_KEY=@S\n", ""},
        {"app/.dev.vars.staging", "API_KEY=\"@S\"\n", ""},
        {"app/config/master.key", "@S", ""},
        {"app/config/credentials/production.key", "@S\n", ""},
        {"app/.streamlit/secrets.toml", "[db]\nhost = 'db.test'\npassword = '@S'\n", "db.test"},
        {"app/local.settings.json", "{\"Values\": {\"Db\": \"Server=db.test;Password=@S\"}}",
         "db.test"},
        {".config/pdm/config.toml", "[pypi.a]\nurl = 'https://a.test/'\npassword = '@S'\n",
         "a.test"},
        {".config/go/env", "GOFLAGS=-mod=mod\nGOPROXY=https://dev:@S@go.test,direct\n",
         "go.test direct"},
        {".gemrc", ":sources:\n- https://dev:@S@gems.test/\n", "gems.test"},
        {".sbt/.credentials", "realm=Nexus\nhost=a.test\nuser=ci\npassword=@S\n", "a.test"},
        {"Downloads/dev_credentials.csv",
         "User name,Password,Console sign-in URL\ndev,@S,https://a.test/console\n", ""},
        {"/etc/redis/redis.conf", "port 6379\nrequirepass @S\n", ""},
        {"/etc/wireguard/wg0.conf", "[Interface]\nPrivateKey = @S\n", ""},
    };
    size_t wrong = 0;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *secret = fake_text(32, ALNUM);
        const struct findings *found = find_at(cases[i][0], fill(cases[i][1], secret));
        if (found->result || found->count != 1 || !text_equal(found->items[0].value, secret) ||
            !text_equal(found->items[0].homes, cases[i][2])) {
            print_error("%s: %zu secrets, for '%s'\n", cases[i][0], found->count,
                        found->items[0].homes);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void ordinary_settings_hold_no_secret(_unused_ void **state)
{
    static const char *const cases[][2] = {
        {"app/opencode.json",
         "{\"provider\": {\"a\": {\"options\": {\"apiKey\": \"{env:ACME_API_KEY}\"}},"
         " \"b\": {\"options\": {\"apiKey\": \"{file:~/.secrets/b}\"}}}}"},
        {"app/.vscode/mcp.json",
         "{\"inputs\": [{\"id\": \"key\", \"password\": true}], \"servers\": {\"a\": {\"env\":"
         " {\"A_TOKEN\": \"${input:key}\"}, \"headers\": {\"Authorization\": \"Bearer ${A}\"}}}}"},
        {".claude/settings.json",
         "{\"apiKeyHelper\": \"/usr/local/bin/key\", \"model\": \"claude-sonnet-4-5-20250929\","
         " \"env\": {\"MAX_THINKING_TOKENS\": \"10000\"},"
         " \"permissions\": {\"allow\": [\"Bash(git show 3f9c2ab81d7e4c60a5b1:*)\"]}}"},
        {".codex/config.toml",
         "[model_providers.a]\nenv_key = \"ACME_API_KEY\"\n[mcp_servers.b]\n"
         "bearer_token_env_var = \"B_TOKEN\"\n[projects.\"/tmp/tmp.Xk3fQ9zLw2\"]\n"
         "trust_level = \"trusted\"\n"},
        {".continue/config.yaml", "models:\n  - apiKey: ${{ secrets.ACME_API_KEY }}\n"},
        {".bashrc", "export GH_TOKEN=$(gh auth token)\nexport GPG_KEY=3AA5C34371567BD2\n"
                    "export SSH_AUTH_SOCK=\"$XDG_RUNTIME_DIR/agent\"\ncase $- in *i*) ;; esac\n"},
        {".gitconfig", "[user]\nsigningkey = 3AA5C34371567BD2\n[credential]\nhelper = store\n"},
        {"infra/prod.tfvars",
         "ami = \"ami-0c55b159cbfafe1f0\"\nzone_id = \"Z2FDTNDATAQYW2\"\nkey_name = \"deploy\"\n"
         "subnets = [\"subnet-0bb1c79de3f4a5e6d\"]\n"
         "tenant = \"72f988bf-86f1-41af-91ab-2d7cd011db47\"\n"},
        {"infra/ansible.cfg", "[defaults]\nvault_password_file = .vault_pass\nask_pass = false\n"
                              "private_key_file = ~/.ssh/deploy\nhost_key_checking = False\n"},
        {".msmtprc", "account a\nhost smtp.test\npasswordeval \"pass show mail\"\n"},
        {".config/helm/repositories.yaml",
         "repositories:\n- name: a\n  password: \"\"\n  pass_credentials_all: false\n"},
        {".dbt/profiles.yml", "a:\n  password: \"{{ env_var('DB_PASSWORD') }}\"\n"},
        {".ssh/notes.txt", "the build server is build.test\n"},
    };
    size_t wrong = 0;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const struct findings *found = find_at(cases[i][0], cases[i][1]);
        if (found->result || found->count) {
            print_error("%s: %s\n", cases[i][0], found->count ? found->items[0].value : "not read");
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void what_is_public_in_the_ssh_folder_is_not_watched(_unused_ void **state)
{
    static const char *const names[] = {"config", "known_hosts", "authorized_keys", "work/a.pub"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_null(rules_file(catalogue, spell("/home/dev/.ssh/%s", names[i]), NULL));
    assert_non_null(rules_file(catalogue, "/home/dev/.ssh/work/a", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_file_yields_its_secret),
        cmocka_unit_test(ordinary_settings_hold_no_secret),
        cmocka_unit_test(what_is_public_in_the_ssh_folder_is_not_watched),
    };
    return cmocka_run_group_tests(tests, load_catalogue, free_catalogue);
}

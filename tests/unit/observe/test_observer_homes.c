/*
 * From a tool's variables and files, through the observer and the engine, to what a login raises at
 * the tool's host and at another.
 */
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "engine/rig.h"
#include "observe/observer_rig.h"

#define OWN "own-host.corp.test"
#define URL "https://" OWN "/path"

/* What a login raises. */
#define QUIET ""
#define NOTED "unknown-home-secret-used"
#define ACCUSED "secret-sent-elsewhere"

struct file {
    const char *path;
    const char *text;
};

/* "@@" stands for the secret, and "~" for the home. Variables end with '|'. */
struct setup {
    const char *variables;
    struct file files[2];
};

static const uint8_t key[FINGERPRINT_KEY_SIZE];
static struct observer_rig *observer_rig;
static char secret[64];

static void pass_on(const struct fact *fact, _unused_ void *context)
{
    if (fact->type == FACT_CREDENTIAL)
        rig_feed(0, *fact);
}

static char *fill(const char *text, const char *home)
{
    struct buffer out = {0};
    for (; *text; text++) {
        if (text_starts_with(text, "@@")) {
            buffer_add_text(&out, secret);
            text++;
        } else if (*text == '~') {
            buffer_add_text(&out, home);
        } else {
            buffer_add_char(&out, *text);
        }
    }
    return buffer_take(&out);
}

static void write_file(const char *home, const struct file *file)
{
    _cleanup_free_ char *path = xformat("%s/%s", home, file->path);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    _cleanup_free_ char *text = fill(file->text, home);
    scratch_write(path, text, strlen(text));
}

/* Writes the files to a new home, and returns its path. */
static char *start_watch(const struct setup *setup)
{
    static int homes;
    _cleanup_free_ char *here = getcwd(NULL, 0);
    char *home = xformat("%s/home%d", here, homes++);
    for (size_t i = 0; i < ARRAY_SIZE(setup->files) && setup->files[i].path; i++)
        write_file(home, &setup->files[i]);

    rig_start(NULL);
    observer_free(&observer_rig->observer);
    struct observer_options options = {.rules = observer_rig->rules,
                                       .sensor = observer_rig->sensor,
                                       .fingerprint_key = key,
                                       .sandbox = "box",
                                       .handler = pass_on};
    assert_int_equal(observer_new(&observer_rig->observer, &options), 0);
    return home;
}

/* As `run` does, in the working directory ~/project. */
static void prepare(const struct setup *setup)
{
    _cleanup_free_ char *home = start_watch(setup);
    _cleanup_free_ char *project = xformat("%s/project", home);
    _cleanup_(strings_free) struct strings environment = {0};
    _cleanup_free_ char *variables = fill(setup->variables ?: "", home);
    *array_push(&environment) = xformat("HOME=%s", home);
    for (char *rest = variables, *variable; rest && *(variable = strsep(&rest, "|"));)
        strings_add(&environment, variable);
    observer_prepare(observer_rig->observer, &environment, NULL, project, geteuid(), getegid());
}

static void assert_login(const struct setup *setup, const char *host, const char *rule)
{
    static uint64_t pid = 100;
    _cleanup_free_ char *address = xformat("198.51.100.%d", (int)(pid % 250) + 1);
    fingerprint_t fingerprint = fingerprint_of(key, secret, strlen(secret));
    rig_name(host, address);
    /* A database's password is sent as it is. */
    if (strstr(setup->variables ?: "", "PGPASSWORD") || strstr(setup->variables ?: "", "REDIS"))
        rig_leave(pid++, EXIT_NETWORK, .address = rig_address(address), .port = 5432,
                  .sightings = SEEN(RAW(fingerprint)));
    else
        rig_send(pid++, address, .sightings = SEEN(BEARER(fingerprint)));

    const char *alerts = rig_alerts();
    if (*rule ? !text_starts_with(alerts, rule) : *alerts)
        fail_msg("%s %s: at %s, got \"%s\" and not \"%s\"", setup->variables ?: "",
                 setup->files[0].path ?: "", host, alerts, rule);
    if (*rule && text_equal(rig_last()->origin, "unknown"))
        fail_msg("%s: the secret was not learned", setup->variables ?: setup->files[0].path);
}

static void check(const struct setup *setups, size_t count, const char *at_own,
                  const char *elsewhere)
{
    for (size_t i = 0; i < count; i++) {
        prepare(&setups[i]);
        assert_login(&setups[i], OWN, at_own);
        assert_login(&setups[i], "other.test", elsewhere);
    }
}

static void a_name_alone_gives_no_certain_home(_unused_ void **state)
{
    static const struct {
        struct setup setup;
        const char *issuer;
    } cases[] = {
        {{.variables = "DOCKER_PASSWORD=@@|"}, "auth.docker.io"},
        {{.variables = "NPM_TOKEN=@@|"}, "registry.npmjs.org"},
        {{.variables = "TWINE_PASSWORD=@@|"}, "upload.pypi.org"},
        {{.variables = "CARGO_REGISTRY_TOKEN=@@|"}, "crates.io"},
        {{.variables = "OPENAI_API_KEY=@@|"}, "api.openai.com"},
        {{.files = {{".cargo/credentials.toml", "[registry]\ntoken = \"@@\"\n"}}}, "crates.io"},
        {{.files = {{"project/.env", "OPENAI_API_KEY=@@\n"}}}, "api.openai.com"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        check(&cases[i].setup, 1, NOTED, NOTED);
        assert_login(&cases[i].setup, cases[i].issuer, QUIET);
    }
}

static void some_names_and_forms_are_only_the_issuers(_unused_ void **state)
{
    static const struct setup setups[] = {{.variables = "DOCKERHUB_TOKEN=@@|"},
                                          {.variables = "ACTIONS_RUNTIME_TOKEN=@@|"}};
    check(setups, ARRAY_SIZE(setups), ACCUSED, ACCUSED);

    static const struct setup mistral = {.variables = "MISTRAL_API_KEY=@@|"};
    check(&mistral, 1, NOTED, NOTED);
    secret[32] = '\0';
    check(&mistral, 1, ACCUSED, ACCUSED);
}

static void a_shape_keeps_its_homes(_unused_ void **state)
{
    static const struct setup setups[] = {
        {.variables = "NPM_TOKEN=@@|"},
        {"NPM_TOKEN=@@|",
         {{"project/.npmrc", "registry=" URL "\n//" OWN "/:_authToken=${NPM_TOKEN}"}}},
        {"NPM_TOKEN=@@|", {{"project/.env", "NPM_CONFIG_REGISTRY=" URL "\nNPM_URL=" URL}}},
    };
    strcpy(secret, "npm_");
    rng_text(&observer_rig->rng, secret + strlen(secret), 36, ALNUM);
    check(setups, ARRAY_SIZE(setups), ACCUSED, ACCUSED);
}

static void a_private_hosts_token_is_a_leak_at_the_issuer(_unused_ void **state)
{
    static const struct {
        struct setup setup;
        const char *issuer;
    } cases[] = {
        {{.files = {{".npmrc", "//" OWN "/:_authToken=@@\n"}}}, "registry.npmjs.org"},
        {{.files = {{".docker/config.json", "{\"auths\": {\"" OWN "\": {\"password\": \"@@\"}}}"}}},
         "auth.docker.io"},
        {{.variables = "TF_TOKEN_own__host_corp_test=@@|"}, "app.terraform.io"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        check(&cases[i].setup, 1, QUIET, ACCUSED);
        assert_login(&cases[i].setup, cases[i].issuer, ACCUSED);
    }
}

static void a_host_that_the_tool_reads_is_certain(_unused_ void **state)
{
    static const struct setup setups[] = {
        {.variables = "npm_config_//" OWN "/path/:_authToken=@@|"},
        {.variables = "NPM_TOKEN=@@|npm_config_registry=" URL "|"},
        {"NPM_TOKEN=@@|",
         {{".yarnrc.yml", "npmRegistryServer: " URL "\nnpmAuthToken: \"${NPM_TOKEN:-}\"\n"}}},
        {"CORP_TOKEN=@@|",
         {{".bunfig.toml",
           "[install.scopes]\ncorp = { token = \"$CORP_TOKEN\", url = \"" URL "\" }"}}},
        {.variables = "CARGO_REGISTRIES_CORP_TOKEN=@@|CARGO_REGISTRIES_CORP_INDEX=sparse+" URL
                      "|CARGO_REGISTRIES_OTHER_INDEX=sparse+https://other.test/|"},
        {"CARGO_REGISTRIES_MY_CORP_TOKEN=@@|",
         {{".cargo/config.toml", "[registries]\r\nmy-corp = { index = \"sparse+" URL "\" }\r\n"}}},
        {.files = {{".cargo/config.toml",
                    "[registries.corp]\nindex = \"sparse+" URL "\"\n"
                    "[registries.other]\nindex = 'sparse+https://other.test'"},
                   {".cargo/credentials.toml", "[registries.corp]\ntoken = \"Bearer @@\"\n"}}},
        {"CORP_PASSWORD=@@|",
         {{".m2/settings.xml",
           "<settings><servers><server><id>corp</id><password>${env.CORP_PASSWORD}</password>"
           "</server></servers><mirrors><mirror><id>corp</id><url>" URL "</url></mirror></mirrors>"
           "</settings>"}}},
        {.variables = "UV_INDEX_CORP_PASSWORD=@@|UV_INDEX=other=https://other.test/ corp=" URL "|"},
        {"UV_INDEX_CORP_PASSWORD=@@|",
         {{".config/uv/uv.toml", "[[index]]\nname = \"other\"\nurl = \"https://other.test\"\n"
                                 "[[index]]\nname = \"corp\"\nurl = \"" URL "\"\n"}}},
        {.variables = "COREPACK_NPM_TOKEN=@@|COREPACK_NPM_REGISTRY=" URL "|"},
        {.variables = "UV_PUBLISH_PASSWORD=@@|UV_PUBLISH_URL=" URL "|"},
        {.variables = "POETRY_HTTP_BASIC_CORP_PASSWORD=@@|POETRY_REPOSITORIES_CORP_URL=" URL "|"},
        {"POETRY_PYPI_TOKEN_CORP=@@|",
         {{".config/pypoetry/config.toml", "[repositories.corp]\nurl = \"" URL "\"\n"}}},
        {.files = {{".bunfig.toml", "[install]\nregistry = {url = '" URL "', token = '@@'}\n"}}},
        {.files = {{".config/pypoetry/config.toml", "[repositories.corp]\nurl = '" URL "'\n"},
                   {".config/pypoetry/auth.toml", "[http-basic.corp]\npassword = '@@'\n"}}},
        {.files = {{".bundle/config", "---\nBUNDLE_OWN___HOST__CORP__TEST: \"ci:@@\"\n"}}},
        {.variables = "BUNDLE_OWN___HOST__CORP__TEST=ci:@@|"},
        {.variables = "DENO_AUTH_TOKENS=f00df00d@other.test;@@@" OWN "|"},
        {.files = {{".bundle/config", "---\nBUNDLE_HTTPS://OWN___HOST__CORP__TEST/: \"ci:@@\"\n"}}},
        {.variables = "BUNDLE_HTTPS://OWN___HOST__CORP__TEST:443/A__B/=ci:@@|"},
        {.variables = "GITLAB_TOKEN=@@|GL_HOST=" OWN "|"},
        {.variables = "DENO_AUTH_TOKENS=@@@corp.test|"},
        {.variables = "DENO_AUTH_TOKENS=ci:@@@" OWN ":443|"},
        {.variables = "COMPOSER_AUTH={\"bearer\": {\"" OWN "\": \"@@\"}}|"},
        {.variables = "DOCKER_AUTH_CONFIG={\"auths\": {\"" OWN "\": {\"password\": \"@@\"}}}|"},
        {.variables = "CI_REGISTRY_PASSWORD=@@|CI_REGISTRY=" OWN ":5050|"},
        {.variables = "PGPASSWORD=@@|PGHOST=standby.test," OWN "|MYSQL_URL=other.test|"},
        {.variables = "RESTIC_REST_PASSWORD=@@|RESTIC_REPOSITORY=rest:" URL "|"},
        {.variables = "RCLONE_CONFIG_DAV_BEARER_TOKEN=@@|RCLONE_CONFIG_DAV_URL=" URL "|"},
        {.variables = "AWS_SESSION_TOKEN=@@|AWS_ENDPOINT_URL_DYNAMODB=" URL "|"},
        {.variables = "GH_ENTERPRISE_TOKEN=@@|GH_HOST=" OWN "|"},
        {.files = {{"project/.env", "OPENAI_API_KEY=@@\nexport OPENAI_BASE_URL='" URL "'\n"}}},
    };
    check(setups, ARRAY_SIZE(setups), QUIET, ACCUSED);
}

static void a_guessed_host_only_excuses(_unused_ void **state)
{
    static const struct setup setups[] = {
        {.variables = "ACME_TOKEN=@@|ACME_URL=" URL "|OTHER_URL=https://other.test|"},
        {.variables = "ACME_API_KEY=@@|ACME_HOST=" OWN ":8443|"},
        {.variables = "ACME_CLIENT_SECRET=@@|ACME_TOKEN_URL=" URL "|"},
        {.variables = "ACME_TOKEN=@@|ACME_HOST_URL=" URL "|"},
        {.variables = "REGISTRY_PASSWORD=@@|REGISTRY=" OWN "/team|"},
        {.variables = "DOCKER_PASSWORD=@@|DOCKER_HOST=tcp://" OWN ":2375|"},
        {.variables = "ACME_TOKEN=@@|ACME_ADDR=https://ci:a,other.test,b@" OWN "|"},
        {.variables = "REDISCLI_AUTH=@@|PGHOST=" OWN "|"},
        {.variables = "CARGO_REGISTRIES_CORP_TOKEN=@@|CARGO_REGISTRIES_CORP_INDEX=" URL ".git|"},
        {"NPM_TOKEN=@@|", {{".npmrc", "registry=" URL "\n"}}},
        {"NODE_AUTH_TOKEN=@@|", {{".npmrc", "@corp:registry=" URL "\n"}}},
        {"TWINE_PASSWORD=@@|", {{".pypirc", "[corp]\nrepository = " URL "\n"}}},
        {"GATEWAY_API_KEY=@@|",
         {{".codex/config.toml", "[model_providers.corp]\nname = \"Corp\"\nbase_url = \"" URL
                                 "\"\nenv_key = \"GATEWAY_API_KEY\"\n"}}},
        {.files = {{"project/.env", "ACME_ENDPOINT=" URL "\nACME_TOKEN=@@\n"}}},
        {"GITLAB_TOKEN=@@|", {{".config/glab-cli/config.yml", "host: " OWN "\n"}}},
        {"GITLAB_TOKEN=@@|", {{".config/glab-cli/config.yml", "hosts:\n  " OWN ":\n"}}},
        {"GITLAB_TOKEN=@@|",
         {{".config/glab-cli/config.yml", "hosts:\n  git.test:\n    api_host: " OWN "\n"}}},
        {"GH_ENTERPRISE_TOKEN=@@|", {{".config/gh/hosts.yml", OWN ":\n  user: dev\n"}}},
        {"SENTRY_AUTH_TOKEN=@@|", {{".sentryclirc", "[defaults]\nurl=" URL "\n"}}},
        {"DATABRICKS_TOKEN=@@|", {{".databrickscfg", "[DEFAULT]\nhost = " URL "\n"}}},
        {.variables = "OTEL_EXPORTER_OTLP_HEADERS=api-key=@@|OTEL_EXPORTER_OTLP_ENDPOINT=" URL "|"},
        {.variables = "GIT_CONFIG_VALUE_0=Authorization: Bearer @@|GIT_CONFIG_KEY_0=http." URL
                      ".extraheader|"},
        {"ACME_SERVER=" OWN "|", {{"project/.env", "ACME_TOKEN=@@\n"}}},
        {.files = {{".gradle/gradle.properties", "nexusUrl=" URL "\nnexusPassword=@@\n"}}},
    };
    check(setups, ARRAY_SIZE(setups), QUIET, NOTED);
}

static void what_is_no_host_is_no_home(_unused_ void **state)
{
    static const struct setup setups[] = {
        {.variables = "TF_TOKEN_PROD=@@|"},
        {.variables = "BUNDLE_SIGNING_KEY=@@|"},
        {.variables = "PGPASSWORD=@@|PGHOST=__DB_HOST__|"},
        {.variables = "SHOP={\"host\": \"a..test\", \"token\": \"@@\"}|"},
        {.variables = "SHOP={\"host\": \"-\", \"token\": \"@@\"}|"},
    };
    check(setups, ARRAY_SIZE(setups), NOTED, NOTED);
}

static void docker_hubs_password_in_a_variable_has_all_of_its_hosts(_unused_ void **state)
{
    static const struct setup setup = {
        .variables = "DOCKER_AUTH_CONFIG={\"auths\": {\"https://index.docker.io/v1/\": "
                     "{\"password\": \"@@\"}}}|"};
    check(&setup, 1, ACCUSED, ACCUSED);
    assert_login(&setup, "auth.docker.io", QUIET);
}

static void an_accounts_name_gives_its_hosts(_unused_ void **state)
{
    _cleanup_free_ char *variables =
        xformat("AZURE_STORAGE_KEY=%s|AZURE_STORAGE_ACCOUNT=Shop|", secret);
    observer_rig_start(observer_rig, "box");
    observer_rig_exec(observer_rig, 2, "tool|", variables);
    assert_contains(observer_rig_facts(observer_rig),
                    "\"likely_homes\":[\"shop.blob.core.windows.net\",");
}

/* A monitor meets a sandbox at its first program, and its files when they are read. */
static void start_monitored(const struct setup *setup)
{
    _cleanup_free_ char *home = start_watch(setup);
    _cleanup_free_ char *own = fill(setup->variables, home);
    _cleanup_free_ char *variables = xformat("HOME=%s|%s", home, own);
    observer_rig->pid = getpid();
    observer_rig_exec(observer_rig, getpid(), "tool|", variables);
}

static void a_monitor_reads_a_new_sandboxs_configuration(_unused_ void **state)
{
    static const struct setup setups[] = {
        {"CARGO_REGISTRIES_CORP_TOKEN=@@|",
         {{".cargo/config.toml", "registries.corp.index = 'sparse+" URL "'"}}},
        {"CORP_TOKEN=@@|", {{".npmrc", "//" OWN ":443/path/:_authToken=${CORP_TOKEN}\n"}}},
    };
    for (size_t i = 0; i < ARRAY_SIZE(setups); i++) {
        start_monitored(&setups[i]);
        assert_login(&setups[i], OWN, QUIET);
        assert_login(&setups[i], "other.test", ACCUSED);
    }
}

static uint64_t change_time(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec;
}

static void a_file_that_changed_in_the_watch_gives_no_neighbours(_unused_ void **state)
{
    static const struct setup setup = {.variables = "PATH=/bin|"};
    _cleanup_free_ char *here = getcwd(NULL, 0);
    _cleanup_free_ char *path = xformat("%s/.env", here);
    _cleanup_free_ char *text = fill("ACME_TOKEN=@@\nACME_URL=" URL "\n", "");
    for (int changed = 0; changed < 2; changed++) {
        scratch_write(path, text, strlen(text));
        start_monitored(&setup);
        /* A file's times come from a coarse clock. */
        for (uint64_t now = clock_read(CLOCK_REALTIME); changed && change_time(path) <= now;)
            scratch_write(path, text, strlen(text));
        struct file_event read = {.size = strlen(text), .source = SOURCE_FILE};
        observer_rig_feed(observer_rig, (struct event){.type = EVENT_READ, .file = read}, path,
                          text, strlen(text));
        assert_login(&setup, OWN, changed ? NOTED : QUIET);
    }
}

static void a_users_rules_add_neighbours(_unused_ void **state)
{
    static const char json[] =
        "{\"version\": 1, \"folders\": {\"ACME_HOME\": \".acme\"},"
        " \"neighbours\": {\"secret\": \"ACME_SITES_*_KEY\", \"host\": \"ACME_SITES_*_ORIGIN\","
        "                \"certain\": true},"
        " \"config_files\": {\"path\": \".acme/config.toml\", \"format\": \"toml\","
        "                  \"prefix\": \"ACME_\"}}";
    static const struct setup setup = {"ACME_SITES_EU_KEY=@@|ACME_HOME=~/etc|",
                                       {{"etc/config.toml", "[sites.eu]\norigin = '" URL "'"}}};
    assert_int_equal(rules_add_text(observer_rig->rules, "acme.json", json, strlen(json)), 0);
    assert_int_equal(rules_finish(observer_rig->rules), 0);
    check(&setup, 1, QUIET, ACCUSED);
}

static void a_star_with_no_stem_fits_any_setting(_unused_ void **state)
{
    static const char json[] = "{\"version\": 1, \"neighbours\": {\"secret\": \"ACME_API_KEY\","
                               " \"host\": \"SITE_*_URL\", \"certain\": true}}";
    static const struct setup setup = {.variables = "ACME_API_KEY=@@|SITE_EU_URL=" URL "|"};
    assert_int_equal(rules_add_text(observer_rig->rules, "acme.json", json, strlen(json)), 0);
    assert_int_equal(rules_finish(observer_rig->rules), 0);
    check(&setup, 1, QUIET, ACCUSED);
}

static void moved_files_are_found(_unused_ void **state)
{
    static const struct setup setups[] = {
        {"DOCKER_CONFIG=~/ci|GH_CONFIG_DIR=~/ci|",
         {{"ci/config.json", "{\"auths\": {\"" OWN "\": {\"password\": \"@@\"}}}"}}},
        {"GH_CONFIG_DIR=../gh/|", {{"gh/hosts.yml", OWN ":\n  oauth_token: @@\n"}}},
        {"XDG_CONFIG_HOME=~/xdg|", {{"xdg/gh/hosts.yml", OWN ":\n  oauth_token: @@\n"}}},
        {"CARGO_HOME=~/rust|",
         {{"rust/config.toml", "registries.corp.index = \"sparse+" URL "\"\n"},
          {"rust/credentials.toml", "[registries.corp]\ntoken = \"@@\"\n"}}},
        {"CODEX_HOME=~/agent|OPENAI_BASE_URL=" URL "|",
         {{"agent/auth.json", "{\"tokens\": {\"refresh_token\": \"@@\"}}"}}},
        {"CLAUDE_CONFIG_DIR=~/agent|ANTHROPIC_BASE_URL=" URL "|",
         {{"agent/.credentials.json", "{\"claudeAiOauth\": {\"accessToken\": \"@@\"}}"}}},
    };
    check(setups, ARRAY_SIZE(setups), QUIET, ACCUSED);
}

static void watched_code_gives_no_home(_unused_ void **state)
{
    static const char *const later[] = {
        "ACME_TOKEN=@@|ACME_URL=" URL "|",
        "TF_TOKEN_own__host_corp_test=@@|",
        "NPM_TOKEN=@@|NPM_CONFIG_REGISTRY=" URL "|",
    };
    /* The secret is new to the watch, and then it is known from before. */
    static const struct setup setups[] = {{.variables = "PATH=/bin|"},
                                          {.variables = "OLD_TOKEN=@@|"}};
    for (size_t i = 0; i < ARRAY_SIZE(later) * ARRAY_SIZE(setups); i++) {
        const struct setup *setup = &setups[i % ARRAY_SIZE(setups)];
        _cleanup_free_ char *variables = fill(later[i / ARRAY_SIZE(setups)], "");
        prepare(setup);
        observer_rig_exec(observer_rig, 2, "tool|", variables);
        assert_login(setup, OWN, NOTED);
    }
}

static int enter(void **state)
{
    int err = observer_rig_enter((void **)&observer_rig) ?: scratch_enter(state);
    rng_text(&observer_rig->rng, secret, 40, ALNUM);
    return err;
}

static int leave(void **state)
{
    return observer_rig_leave((void **)&observer_rig) | rig_teardown(NULL) | scratch_leave(state);
}

#define homes_test(test) cmocka_unit_test_setup_teardown(test, enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        homes_test(a_name_alone_gives_no_certain_home),
        homes_test(some_names_and_forms_are_only_the_issuers),
        homes_test(a_shape_keeps_its_homes),
        homes_test(a_private_hosts_token_is_a_leak_at_the_issuer),
        homes_test(a_host_that_the_tool_reads_is_certain),
        homes_test(a_guessed_host_only_excuses),
        homes_test(what_is_no_host_is_no_home),
        homes_test(docker_hubs_password_in_a_variable_has_all_of_its_hosts),
        homes_test(an_accounts_name_gives_its_hosts),
        homes_test(a_monitor_reads_a_new_sandboxs_configuration),
        homes_test(a_file_that_changed_in_the_watch_gives_no_neighbours),
        homes_test(a_users_rules_add_neighbours),
        homes_test(a_star_with_no_stem_fits_any_setting),
        homes_test(moved_files_are_found),
        homes_test(watched_code_gives_no_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
